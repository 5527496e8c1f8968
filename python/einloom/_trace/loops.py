"""Emits a term as the body of a `linalg.generic`.

A read whose subscripts fit an indexing map becomes an operand, and any other a `tensor.extract`.

    y[o] += x[o + k] * w[p[k]]  =>  linalg.generic ins(x : (o + k), p : (k)) outs(y : (o))
                                      { y + x * tensor.extract w[p] }
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import ir
from .._sparse.formats import Format
from ..dialects import arith, linalg, scf, tensor
from ..ir import _builders
from . import promotion, sizes, terms, values
from .scalars import Scalar
from .sizes import Dim
from .state import current
from .terms import Call, Index, Linear, Loop, Number, Read, Term
from .values import Traced

Extents = Mapping[Loop, Dim]
# The `index` of each loop that is already open.
Bound = Mapping[Loop, ir.Value]


class Body:
    """Emits terms at the insertion point."""

    def __init__(self, bound: Bound, dimensions: Sequence[Loop] = ()) -> None:
        self._indices = dict(bound)
        self._dimensions = dimensions  # of the enclosing generic
        self.scalars: dict[int, Scalar] = {}  # by the identity of their terms

    def scalar(self, root: Term) -> Scalar:
        for term in terms.walk([root], lambda term: id(term) not in self.scalars):
            if id(term) not in self.scalars and not isinstance(term, Linear):
                self.scalars[id(term)] = self._emit(term)
        return self._emitted(root)

    def index(self, term: Term) -> ir.Value:
        if not isinstance(term, Linear):
            return self.scalar(term).to_index()
        total = None if term.scales and sizes.is_same(term.offset, 0) else term.offset
        value = None if total is None else sizes.as_value(total)
        for loop, scale in term.scales.items():
            if loop not in self._indices:
                self._indices[loop] = linalg.index(self._dimensions.index(loop))
            part = self._indices[loop]
            if not sizes.is_same(scale, 1):
                part = arith.muli(part, sizes.as_value(scale))
            value = part if value is None else arith.addi(value, part)
        assert value is not None
        return value

    def _emitted(self, term: Term) -> Scalar:
        if isinstance(term, Linear):
            return Scalar.of_index(self.index(term))
        return self.scalars[id(term)]

    def _emit(self, term: Term) -> Scalar:
        if isinstance(term, Number):
            return Scalar.constant(term.number, term._dtype)
        if isinstance(term, Call):
            return term.formula(*map(self._emitted, term._operands))
        assert isinstance(term, Read)
        subscripts = [self.index(subscript) for subscript in term._operands]
        return Scalar(tensor.extract(term.value, subscripts), term._dtype)


def _as_affine(subscript: Term, loops: Sequence[Loop]) -> ir.AffineExpr | None:
    if not isinstance(subscript, Linear) or not isinstance(subscript.offset, int):
        return None
    expression = ir.AffineExpr.get_constant(subscript.offset)
    scales = []
    for loop, scale in subscript.scales.items():
        if loop not in loops or not isinstance(scale, int):
            return None
        expression += ir.AffineExpr.get_dim(loops.index(loop)) * scale
        scales += [scale] * (scale != 0)
    # In a map, `i + 0` would be `i`, and so claim the whole axis.
    is_disguised = scales == [1] and subscript.offset == 0 and not isinstance(subscript, Index)
    return None if is_disguised else expression


def generic(
    term: Term,
    init: Traced,
    axes: Sequence[Loop],
    extents: Extents,
    combiner: str | None = None,
    bound: Bound | None = None,
) -> Traced:
    """`init[axes] = term`, or `init[axes] = combiner(init[axes], term)` over the other loops."""
    if any(sizes.is_same(extent, 0) for extent in extents.values()):
        return init._copy()
    loops = [*axes, *(loop for loop in extents if loop not in axes)]
    inputs: list[tuple[ir.Value, tuple[ir.AffineExpr, ...]]] = []
    positions: dict[int, int] = {}  # of the reads that are inputs

    def enters(node: Term) -> bool:
        if not isinstance(node, Read):
            return True
        affine = [_as_affine(subscript, loops) for subscript in node._operands]
        operand = node.value, tuple(each for each in affine if each is not None)
        if len(operand[1]) < len(affine):
            return True
        if operand not in inputs:
            inputs.append(operand)
        positions[id(node)] = inputs.index(operand)
        return False

    reads = [node for node in terms.walk([term], enters) if id(node) in positions]
    sized = {s.loop for read in reads for s in read._operands if isinstance(s, Index)}
    for position, loop in enumerate(loops):
        if loop not in axes and loop not in sized:
            # A generic takes its extents from its operands alone.
            ruler = values.empty([extents[loop]], "bool")
            inputs.append((ruler._value, (ir.AffineExpr.get_dim(position),)))
    operands = [*inputs, (init._value, tuple(map(ir.AffineExpr.get_dim, range(len(axes)))))]
    op = linalg.GenericOp(
        [init._value.type],
        [value for value, _ in inputs],
        [init._value],
        [ir.AffineMap.get(len(loops), 0, results) for _, results in operands],
        ["parallel" if loop in axes else "reduction" for loop in loops],
    )
    block = op.region.blocks.append(*(ir.ShapedType(v.type).element_type for v, _ in operands))
    with ir.InsertionPoint(block):
        body, arguments = Body(bound or {}, loops), block.arguments
        for read in reads:
            body.scalars[id(read)] = Scalar(arguments[positions[id(read)]], read._dtype)
        result = body.scalar(term)
        if combiner:
            result = Scalar(arguments[-1], init._dtype).combine(combiner, result)
        linalg.yield_([result.value])
    return Traced(op.result, init._dtype, init.shape)


def new_indices(rank: int) -> list[Index]:
    return [Index(Loop()) for _ in range(rank)]


def tabulate(shape: Sequence[Dim], element: Callable[..., Term]) -> Traced:
    """The array that has `element(*indices)` at each place.

    It is sparse if it reads a sparse array, and must be zero where that stores nothing.
    """
    indices = new_indices(len(shape))
    term = element(*indices)
    axes = [index.loop for index in indices]
    init = values.empty(shape, term._dtype)
    result = generic(term, init, axes, dict(zip(axes, shape, strict=True)))
    result._weak = term._weak and not shape
    if (format := _inherited_format(term, axes, shape)) is None:
        return result
    if result._value == init._value:  # it has no elements
        return fill(shape, Number(0, term._dtype), format)
    _builders.encode_if_sparse(result._value, current().encoding(format))
    return result


def _inherited_format(term: Term, axes: Sequence[Loop], shape: Sequence[Dim]) -> Format | None:
    """The format of the first sparse array that is read whole, fitted to a result over `axes`.

    One of a lower rank counts only if there is no other.
    """
    if not current().formats:
        return None
    reads = [read for read in terms.walk([term]) if isinstance(read, Read)]
    for read in sorted(reads, key=lambda read: -read.source.ndim):
        if (format := read.source._format) is None:
            continue
        places = []
        for axis, subscript in enumerate(read._operands):
            if isinstance(subscript, Index):
                places.append(axes.index(subscript.loop))
            elif sizes.is_same(read.source.shape[axis], 1):  # it is broadcast
                places.append(axis + len(axes) - format.rank)
        if len(set(places) & set(range(len(axes)))) == format.rank:
            return values.parse_format(format.placed(places, len(axes)), shape, "the format")
    return None


def fill(shape: Sequence[Dim], term: Term, format: Format | None = None) -> Traced:
    scalar, init = Body({}).scalar(term), values.empty(shape, term._dtype, format)._value
    filled = linalg.FillOp([init.type], [scalar.value], [init])
    return Traced(filled.result, term._dtype, shape)


def cast(x: Traced, dtype: str) -> Traced:
    if x._dtype == dtype:
        return Traced(x._value, dtype, x.shape)
    return tabulate(x.shape, lambda *at: terms.cast(Read(x, at), dtype))


def identity(combiner: str, dtype: str) -> Term:
    """The value that a reduction starts from."""
    is_float = promotion.letter(dtype) in "fc"
    low, high = (-math.inf, math.inf) if is_float else promotion.integer_range(dtype)
    extremes = {"minimum": high, "maximum": low, "maximum_number": low}
    return Number({"add": 0, "or": 0, "multiply": 1, "and": 1, **extremes}[combiner], dtype)


def reduce(
    combiner: str, shape: Sequence[Dim], axes: Sequence[int], element: Callable[..., Term]
) -> Traced:
    """Combine `element(*indices)` along `axes` of `shape`, which the result lacks."""
    indices = new_indices(len(shape))
    term = element(*indices)
    extents = {index.loop: size for index, size in zip(indices, shape, strict=True)}
    kept = [index.loop for axis, index in enumerate(indices) if axis not in axes]
    init = fill([extents[loop] for loop in kept], identity(combiner, term._dtype))
    return generic(term, init, kept, extents, combiner)


def in_order(
    extents: Mapping[Loop, Dim | ir.Value],
    start: Traced,
    step: Callable[[Traced, Bound], Traced],
    bound: Bound | None = None,
) -> Traced:
    """Apply `step` to an array for each value of the loops, the last one fastest."""
    if not extents:
        return step(start, bound or {})
    (loop, extent), *inner = extents.items()
    end = extent if isinstance(extent, ir.Value) else sizes.as_value(extent)
    op = scf.ForOp(sizes.as_value(0), end, sizes.as_value(1), [start._value])
    with ir.InsertionPoint(op.body):
        carried = Traced(op.inner_iter_args[0], start._dtype, start.shape)
        opened = {**(bound or {}), loop: op.induction_variable}
        scf.yield_([in_order(dict(inner), carried, step, opened)._value])
    return Traced(op.result, start._dtype, start.shape)


def put(array: Traced, subscripts: Sequence[Any], element: Scalar) -> Traced:
    """The array with one element replaced."""
    value = tensor.insert(element.value, array._value, subscripts)
    return Traced(value, array._dtype, array.shape)
