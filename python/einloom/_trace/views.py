"""Slices and reshapes, which move no element."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .. import ir
from ..dialects import tensor
from . import loops, sizes, values
from .sizes import Dim
from .terms import Read
from .values import Traced


class Cut(NamedTuple):
    """The part of one axis that a slice takes."""

    start: Dim | ir.Value
    length: Dim | None  # None for one element, without its axis
    step: Dim = 1


def _shape(cuts: Sequence[Cut]) -> list[Dim]:
    return [cut.length for cut in cuts if cut.length is not None]


def _is_whole(x: Traced, cuts: Sequence[Cut]) -> bool:
    """Cuts are in range, so one with the axis's length covers it, if it goes forwards."""
    starts_at_zero = all(isinstance(cut.start, int) and cut.start == 0 for cut in cuts)
    return starts_at_zero and sizes.is_same_shape(_shape(cuts), x.shape)


def _slice_operands(cuts: Sequence[Cut]) -> list[Any]:
    lengths = [1 if cut.length is None else cut.length for cut in cuts]
    groups: Sequence[Any] = [cut.start for cut in cuts], lengths, [cut.step for cut in cuts]
    dynamic, static = zip(*map(values.split_sizes, groups), strict=True)
    return [*dynamic, *static]


def _is_empty(shape: Sequence[Dim]) -> bool:
    return any(sizes.is_same(size, 0) for size in shape)


def extract(x: Traced, cuts: Sequence[Cut]) -> Traced:
    shape = _shape(cuts)
    if _is_whole(x, cuts):
        return x._copy()
    values.require_dense(x, "sliced")
    if _is_empty(shape):
        return values.empty(shape, x._dtype)
    type = values.tensor_type(shape, x._dtype)
    return Traced(tensor.extract_slice(type, x._value, *_slice_operands(cuts)), x._dtype, shape)


def insert(x: Traced, cuts: Sequence[Cut], part: Traced) -> Traced:
    """`x` with a slice replaced."""
    if _is_whole(x, cuts):
        return Traced(values.converted(part, x._format)._value, x._dtype, x.shape)
    values.require_dense(x, "assigned to in part")
    if _is_empty(_shape(cuts)):
        return x._copy()
    source = values.conform(part.to_dense()._value, _shape(cuts), x._dtype)
    return Traced(tensor.insert_slice(source, x._value, *_slice_operands(cuts)), x._dtype, x.shape)


def along(x: Traced, axis: int, cut: Cut) -> list[Cut]:
    """The cuts that take all of every other axis."""
    return [cut if each == axis else Cut(0, size) for each, size in enumerate(x.shape)]


def reshape(x: Traced, shape: Sequence[Dim]) -> Traced:
    """The same elements in a shape that is known to hold as many.

    Only axes that straddle a new boundary are merged, since the compiler sees through the rest.
    """
    if sizes.is_same_shape(x.shape, shape):
        return x._copy()
    if x._format is not None and (axes := _among_units(x.shape, shape)) is not None:
        return loops.tabulate(shape, lambda *at: Read(x, [at[axis] for axis in axes]))
    values.require_dense(x, "reshaped")
    if _is_empty(shape) or _is_empty(x.shape):
        return values.empty(shape, x._dtype)
    x = extract(x, [Cut(0, None if sizes.is_same(size, 1) else size) for size in x.shape])
    if not shape:
        return extract(x, [Cut(0, None)] * x.ndim)
    if x.ndim == 0:
        return Traced(_expand(x._value, [], [1] * len(shape), x._dtype), x._dtype, shape)
    merged, split = _groups(x.shape, shape)
    value = x._value
    if len(merged) < x.ndim:
        value = tensor.collapse_shape(_grouped_type(x.shape, merged, x._dtype), value, merged)
    if len(split) < len(shape):
        if (type := _grouped_type(shape, split, x._dtype)) != value.type:
            value = tensor.cast(type, value)
        value = _expand(value, split, shape, x._dtype)
    return Traced(value, x._dtype, shape)


def _among_units(old: Sequence[Dim], new: Sequence[Dim]) -> list[int] | None:
    """Where each axis of `old` is in `new`, if that only adds axes of size 1."""
    axes: list[int] = []
    for axis, size in enumerate(new):
        if len(axes) < len(old) and sizes.is_same(size, old[len(axes)]):
            axes.append(axis)
        elif not sizes.is_same(size, 1):
            return None
    return axes if len(axes) == len(old) else None


def _expand(value: ir.Value, groups: list[list[int]], shape: Sequence[Dim], dtype: str) -> Any:
    type = values.tensor_type(shape, dtype)
    return tensor.expand_shape(type, value, groups, *values.split_sizes(shape))


def _grouped_type(shape: Sequence[Dim], groups: list[list[int]], dtype: str) -> ir.Type:
    return values.tensor_type([sizes.product(shape[i] for i in group) for group in groups], dtype)


def _groups(old: Sequence[Dim], new: Sequence[Dim]) -> tuple[list[list[int]], list[list[int]]]:
    """The shortest runs of axes that hold equally many elements in both shapes."""
    ends = [(0, 0)]
    for i in range(1, len(old)):
        for j in range(ends[-1][1] + 1, len(new)):
            if sizes.is_same(sizes.product(old[:i]), sizes.product(new[:j])):
                ends.append((i, j))
                break
    runs = list(zip(ends, [*ends[1:], (len(old), len(new))], strict=True))
    return (
        [list(range(start[0], end[0])) for start, end in runs],
        [list(range(start[1], end[1])) for start, end in runs],
    )
