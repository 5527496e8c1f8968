"""Ops that rearrange elements.

PyTorch flattens the operands of every matrix product, and spells a scatter of whole rows with a
broadcast index. The compiler does better without either, so a reshape or a broadcast remembers
what it was made from, for the rules that can start from that.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import einloom as el
from einloom._trace import apply, loops, sizes, terms, views
from einloom._trace.sizes import Dim, Shape
from einloom._trace.terms import Read, Term
from einloom._trace.values import Traced
from einloom._trace.views import Cut

from .table import Result, aten, prims, replaced, rule


class Derived(Traced):
    def __init__(self, array: Traced, source: Traced) -> None:
        super().__init__(array._value, array._dtype, array.shape)
        self.source = source


class Reshaped(Derived):
    """The elements of `source` in another shape."""


class Broadcast(Derived):
    """`source`, repeated along some axes."""


def reshaped(x: Traced, shape: Sequence[Dim]) -> Traced:
    source = x.source if isinstance(x, Reshaped) else x
    if sizes.is_same_shape(source.shape, shape):
        return source
    return Reshaped(el.reshape(source, tuple(shape)), source)


def unflattened(x: Traced) -> Shape:
    """The axes that the first of `x` was merged from."""
    shape = (x.source if isinstance(x, Reshaped) else x).shape
    leading = (shape[:count] for count in reversed(range(1, len(shape))))
    return next((s for s in leading if sizes.is_same(sizes.product(s), x.shape[0])), x.shape[:1])


def element_of(x: Traced, at: Sequence[Term]) -> Term:
    """`x[at]`, without the indices along which `x` is broadcast."""
    return apply.stretched(x.source, x.shape, at) if isinstance(x, Broadcast) else Read(x, at)


@rule(aten.alias, aten.clone, aten.detach, aten.lift_fresh_copy)
def same(_: Result, x: Traced) -> Traced:
    return x


@rule(aten.view.default, aten._unsafe_view, aten.squeeze, aten.unsqueeze)
def view(out: Result, x: Traced, *unused: object) -> Traced:
    return reshaped(x, out.shape)


@rule(aten.expand)
def expand(out: Result, x: Traced, *unused: object, implicit: bool = False) -> Traced:
    if sizes.is_same_shape(x.shape, out.shape):
        return x
    return Broadcast(el.broadcast_to(x, out.shape), x)


@rule(aten.copy.default, aten.copy_.default)
def copy(out: Result, _: Traced, source: Any, non_blocking: bool) -> Traced:
    return expand(out, apply.as_array(source, "the source"))


@rule(prims.broadcast_in_dim)
def broadcast_in_dim(out: Result, x: Traced, _: object, axes: Sequence[int]) -> Traced:
    shape = [x.shape[axes.index(axis)] if axis in axes else 1 for axis in range(len(out.shape))]
    return expand(out, reshaped(x, shape))


@rule(aten.permute)
def permute(_: Result, x: Traced, dims: Sequence[int]) -> Any:
    return el.permute_dims(x, dims)


@rule(aten.flip)
def flip(_: Result, x: Traced, dims: Sequence[int]) -> Any:
    return el.flip(x, axis=dims) if x.ndim else x


@rule(aten.repeat)
def repeat(_: Result, x: Traced, counts: Any) -> Any:
    return el.tile(x, counts)


@rule(aten.cat)
def cat(out: Result, tensors: Sequence[Traced], dim: int) -> Any:
    # PyTorch lets an empty vector stand beside tensors of any rank.
    parts = [loops.cast(x, out.dtype) for x in tensors if x.ndim == len(out.shape)]
    return el.concat(parts, axis=dim % len(out.shape))


def _from_start(position: Dim, size: Dim) -> Dim:
    return position + size * sizes.minimum(sizes.maximum(-position, 0), 1)


def _cuts(x: Traced, dim: int, start: Dim | None, shape: Shape, step: Dim) -> list[Cut]:
    """Those of a slice that has `shape`."""
    size = x.shape[dim]
    first = sizes.minimum(sizes.maximum(_from_start(0 if start is None else start, size), 0), size)
    return views.along(x, dim % x.ndim, Cut(first, shape[dim], step))


@rule(aten.slice.Tensor)
def slice_(out: Result, x: Traced, dim: int, start: Dim | None, _: object, step: Dim) -> Traced:
    if sizes.is_same_shape(x.shape, out.shape):
        return x
    return views.extract(x, _cuts(x, dim, start, out.shape, step))


@rule(aten.slice_scatter)
def slice_scatter(
    out: Result, x: Traced, part: Traced, dim: int, start: Dim | None, _: object, step: Dim
) -> Traced:
    return views.insert(x, _cuts(x, dim, start, part.shape, step), loops.cast(part, out.dtype))


def _at(x: Traced, dim: int, index: Dim) -> list[Cut]:
    return views.along(x, dim % x.ndim, Cut(_from_start(index, x.shape[dim]), None))


@rule(aten.select.int)
def select(_: Result, x: Traced, dim: int, index: Dim) -> Traced:
    return views.extract(x, _at(x, dim, index))


@rule(aten.select_scatter)
def select_scatter(out: Result, x: Traced, part: Traced, dim: int, index: Dim) -> Traced:
    return views.insert(x, _at(x, dim, index), loops.cast(part, out.dtype))


@rule(aten.split_with_sizes)
def split_with_sizes(_: object, x: Traced, lengths: Sequence[Dim], dim: int) -> list[Traced]:
    cuts = map(Cut, itertools.accumulate([0, *lengths]), lengths)
    return [views.extract(x, views.along(x, dim % x.ndim, cut)) for cut in cuts]


@rule(aten.diagonal.default)
def diagonal(out: Result, x: Traced, offset: int, dim1: int, dim2: int) -> Traced:
    starts = {dim1 % x.ndim: max(-offset, 0), dim2 % x.ndim: max(offset, 0)}

    def element(*at: Term) -> Term:
        others = iter(at)
        return Read(x, [at[-1] + starts[a] if a in starts else next(others) for a in range(x.ndim)])

    return loops.tabulate(out.shape, element)


@rule(aten.unfold)
def unfold(out: Result, x: Traced, dim: int, size: int, step: int) -> Traced:
    if not x.ndim:
        return expand(out, x)
    dim %= x.ndim
    return loops.tabulate(
        out.shape, lambda *at: Read(x, replaced(at[:-1], dim, at[dim] * step + at[-1]))
    )


@rule(aten.as_strided)
def as_strided(
    out: Result, memory: Traced, _: object, strides: Sequence[Dim], offset: Dim | None
) -> Traced:
    """The translator gives it the vector that its operand's memory is."""

    def element(*at: Term) -> Term:
        steps = (index * stride for index, stride in zip(at, strides, strict=True))
        return Read(memory, [sum(steps, terms.offset(0 if offset is None else offset))])

    return loops.tabulate(out.shape, element)


def padded(x: Traced, widths: Sequence[tuple[Dim, Dim]], value: Any = 0) -> Any:
    """`x` with a border on its last axes. A negative width crops."""
    widths = [(0, 0)] * (x.ndim - len(widths)) + list(widths)
    border = [tuple(sizes.maximum(width, 0) for width in pair) for pair in widths]
    x = el.pad(x, border, constant_values=value) if widths else x
    crops = [tuple(sizes.maximum(-width, 0) for width in pair) for pair in widths]
    return views.extract(x, [Cut(a, n - a - b) for (a, b), n in zip(crops, x.shape, strict=True)])


@rule(aten.constant_pad_nd)
def constant_pad_nd(_: Result, x: Traced, widths: Sequence[Dim], value: Any) -> Any:
    return padded(x, list(zip(widths[::2], widths[1::2], strict=True))[::-1], value)
