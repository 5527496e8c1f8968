"""Functions that choose elements by position, or find a position."""

from typing import Any

from .. import _core, ir
from .._trace import apply, loops, promotion, sizes, terms
from .._trace.apply import as_array
from .._trace.scalars import Scalar
from .._trace.subscripts import wrapped
from .._trace.terms import Call, Index, Loop, Number, Read, Term
from .._trace.values import Traced
from .common import Operand, array_function, as_axis, replaced
from .manipulation import part


def _positions(value: object, role: str) -> Traced:
    array = as_array(value, role)
    if promotion.letter(array._dtype) not in "iu":
        raise TypeError(f"{role} is {array._dtype}, but must hold integers")
    return array


@array_function
def take(x: Operand, indices: Operand, /, *, axis: int | None = None) -> Any:
    """The slices of `x` at `indices` along an axis. Negative ones count from the end."""
    array = as_array(x, "take: x")
    if axis is None and array.ndim != 1:
        raise ValueError(f"take: x has the shape {array.shape}, so axis must be given")
    return part(array, as_axis("take", axis or 0, array.ndim), _positions(indices, "take: indices"))


@array_function
def take_along_axis(x: Operand, indices: Operand, /, *, axis: int = -1) -> Any:
    """For each place of `indices`, the element of `x` that it names along an axis."""
    array, chosen = (
        as_array(x, "take_along_axis: x"),
        _positions(indices, "take_along_axis: indices"),
    )
    axis = as_axis("take_along_axis", axis, array.ndim)
    if chosen.ndim != array.ndim:
        raise ValueError(
            f"take_along_axis: indices has {chosen.ndim} dimensions, but x has {array.ndim}"
        )
    others = tuple(replaced(array.shape, axis, 1))
    shape = apply.broadcast_shapes("take_along_axis", [others, chosen.shape])

    def element(*at: Term) -> Term:
        position = wrapped(apply.stretched(chosen, shape, at), array.shape[axis])
        return Read(array, replaced(apply.stretched(array, shape, at)._operands, axis, position))

    return loops.tabulate(shape, element)


@array_function
def searchsorted(x1: Operand, x2: Operand, /, *, side: str = "left", sorter: Operand = None) -> Any:
    """Where each element of `x2` would go in the ascending vector `x1`, in which NaN is last.

    Each step of the binary search settles one bit of every position, so it vectorises.
    """
    table, sought = as_array(x1, "searchsorted: x1"), as_array(x2, "searchsorted: x2")
    if table.ndim != 1:
        raise ValueError(f"searchsorted: x1 has the shape {table.shape}, but must be a vector")
    if side not in ("left", "right"):
        raise ValueError(f"searchsorted: side is {side!r}, but must be 'left' or 'right'")
    common = promotion.promote([table, sought])
    promotion.check_kind("searchsorted", common, "biuf")
    table, sought = (
        _core.astype(x, common) if x._dtype in promotion.STORAGE_TYPES else x
        for x in (table, sought)
    )
    if sorter is not None:
        order = _positions(sorter, "searchsorted: sorter")
        apply.check_stretch("searchsorted: sorter", order.shape, table.shape)
        table = table[order]
    size, turn = table.size, Index(Loop())
    steps = Call("bit_length", _bit_length, [terms.offset(size)], "int64")

    def step(found: Traced, bound: loops.Bound) -> Traced:
        bit = loops.Body(bound).scalar(Number(1, "int64") << (steps - 1 - turn))

        def advance(*at: Term) -> Term:
            further = Read(found, at) + Call("bit", lambda: bit, [], "int64")
            entry = Read(table, [apply.apply("minimum", further, size) - 1])
            value = Read(sought, at)
            passed = _precedes(entry, value) if side == "left" else ~_precedes(value, entry)
            return apply.where(passed & (further <= size), further, Read(found, at))

        return loops.tabulate(sought.shape, advance)

    found = loops.fill(sought.shape, Number(0, "int64"))
    if not sizes.is_same(size, 0):
        count: ir.Value = loops.Body({}).index(steps)
        found = loops.in_order({turn.loop: count}, found, step)
    return loops.cast(found, promotion.default("int64"))


def _bit_length(x: Scalar) -> Any:
    return 64 - x.math("ctlz")


def _precedes(a: Term, b: Term) -> Any:
    return (a < b) | ((b != b) & (a == a))
