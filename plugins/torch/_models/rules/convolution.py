"""Convolution in any dimension, with groups, and its transpose and gradients."""

from collections.abc import Sequence
from typing import Any

import einloom as el
from einloom._trace import loops, promotion, terms
from einloom._trace.sizes import Dim, Shape
from einloom._trace.terms import Read, Term
from einloom._trace.values import Traced

from .shapes import reshaped
from .table import Result, aten, replaced, rule, widened
from .windows import Window


def _grouped(x: Traced, axis: int, groups: int) -> Traced:
    """`x` with an axis of groups before the channels, if there are several."""
    if groups == 1:
        return x
    return reshaped(x, replaced(x.shape, axis, groups, x.shape[axis] // groups))


def _product(a: Term, b: Term) -> Any:
    wide = promotion.accumulator(a._dtype)
    return terms.cast(a, wide) * terms.cast(b, wide)


def _correlate(x: Traced, filters: Traced, window: Window, shape: Shape) -> Traced:
    """Of a padded image and filters, both grouped."""
    kept = [x.shape[0], *filters.shape[: -window.rank - 1], *shape[2:]]
    extents = [*kept, *filters.shape[-window.rank - 1 :]]

    def term(*at: Term) -> Any:
        n, *group, f = at[: len(kept) - window.rank]
        channel, *taps = at[len(kept) :]
        place = window.subscripts(at[len(kept) - window.rank : len(kept)], taps)
        image = Read(x, [n, *group, channel, *place])
        return _product(image, Read(filters, [*group, f, channel, *taps]))

    return reshaped(loops.reduce("add", extents, range(len(kept), len(extents)), term), shape)


def _forward(x: Traced, weight: Traced, window: Window, groups: int, shape: Shape) -> Traced:
    image = _grouped(window.pad(x, shape[2:]), 1, groups)
    return _correlate(image, _grouped(weight, 0, groups), window, shape)


def _transposed(y: Traced, weight: Traced, window: Window, groups: int, shape: Shape) -> Traced:
    spread, window = window.transposed(y, shape[2:])
    mirrored = _grouped(el.flip(weight, axis=list(range(2, weight.ndim))), 0, groups)
    filters = el.moveaxis(mirrored, -window.rank - 1, -window.rank - 2)
    return _correlate(_grouped(spread, 1, groups), filters, window, shape)


def _by_weight(x: Traced, y: Traced, window: Window, groups: int, shape: Shape) -> Traced:
    """The gradient of `_forward`'s weight, given that of its result."""
    x, y = _grouped(window.pad(x, y.shape[2:]), 1, groups), _grouped(y, 1, groups)
    kept = [*y.shape[1 : -window.rank], *shape[1:]]
    extents = [*kept, y.shape[0], *y.shape[-window.rank :]]

    def term(*at: Term) -> Any:
        *group, f, channel = at[: len(kept) - window.rank]
        n, *positions = at[len(kept) :]
        place = window.subscripts(positions, at[len(kept) - window.rank : len(kept)])
        image = Read(x, [n, *group, channel, *place])
        return _product(Read(y, [n, *group, f, *positions]), image)

    return reshaped(loops.reduce("add", extents, range(len(kept), len(extents)), term), shape)


@rule(aten.convolution)
def convolution(
    out: Result,
    x: Traced,
    weight: Traced,
    bias: Traced | None,
    stride: Sequence[Dim],
    padding: Sequence[Dim],
    dilation: Sequence[Dim],
    is_transposed: bool,
    output_padding: Sequence[Dim],
    groups: int,
) -> Any:
    window = Window.of(x.ndim - 2, weight.shape[2:], stride, padding, dilation)
    y = (_transposed if is_transposed else _forward)(x, weight, window, groups, out.shape)
    return y if bias is None else y + reshaped(bias, [out.shape[1], *[1] * window.rank])


@rule(aten.convolution_backward)
def convolution_backward(
    _: object,
    gradient: Traced,
    x: Traced,
    weight: Traced,
    bias_shape: object,
    stride: Sequence[Dim],
    padding: Sequence[Dim],
    dilation: Sequence[Dim],
    is_transposed: bool,
    output_padding: Sequence[Dim],
    groups: int,
    wanted: Sequence[bool],
) -> tuple[Any, Any, Any]:
    """All three gradients. The compiler drops those that nothing reads."""
    window = Window.of(x.ndim - 2, weight.shape[2:], stride, padding, dilation)
    large, small = (gradient, x) if is_transposed else (x, gradient)
    return (
        (_forward if is_transposed else _transposed)(gradient, weight, window, groups, x.shape),
        _by_weight(large, small, window, groups, weight.shape),
        el.sum(widened(gradient), axis=[0, *range(2, x.ndim)]),
    )
