"""Maximum, average and adaptive pooling in any dimension, and their gradients."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import einloom as el
from einloom._trace import loops, sizes
from einloom._trace.sizes import Dim, Shape
from einloom._trace.terms import Read, Term
from einloom._trace.values import Traced

from .indexing import scatter
from .shapes import reshaped
from .table import Result, aten, replaced, rule, widened
from .windows import Window

Ints = Sequence[int]


def _over_taps(combiner: str, window: Window, shape: Shape, element: Callable[..., Any]) -> Traced:
    """Combine `element(at, source)`, of a place in the result and those under its window."""
    first = len(shape) - window.rank

    def term(*indices: Term) -> Any:
        at, taps = indices[: len(shape)], indices[len(shape) :]
        return element(at, [*at[:first], *window.subscripts(at[first:], taps)])

    extents = [*shape, *window.taps]
    return loops.reduce(combiner, extents, range(len(shape), len(extents)), term)


def _max_pool(rank: int, out: Sequence[Result], x: Traced, *geometry: Any) -> tuple[Any, Any]:
    window, shape = Window.of(rank, *geometry[:4]), out[0].shape
    image = window.pad(x, shape[-rank:], loops.identity("maximum", x._dtype))
    peak = _over_taps("maximum", window, shape, lambda _, source: Read(image, source))
    nowhere = loops.identity("minimum", "int64")
    plane = x.shape[-rank:]
    places = window.pad(el.reshape(el.arange(sizes.product(plane)), plane), shape[-rank:], nowhere)

    def place(at: Sequence[Term], source: Sequence[Term]) -> Any:
        value = Read(image, source)
        is_peak = (value == Read(peak, at)) | el.isnan(value)
        return el.where(is_peak, Read(places, source[-rank:]), nowhere)

    return peak, _over_taps("minimum", window, shape, place)


def _max_pool_backward(rank: int, out: Result, gradient: Traced, *rest: Any) -> Traced:
    def flat(shape: Shape) -> Shape:
        return (*shape[:-rank], sizes.product(shape[-rank:]))

    places, values = (reshaped(each, flat(gradient.shape)) for each in (rest[-1], gradient))
    zeros = el.zeros(flat(out.shape), dtype=out.dtype)
    return reshaped(scatter(zeros, -1, places, values, "add"), out.shape)


def _divisors(
    window: Window, image: Shape, result: Shape, counts_padding: bool, override: int | None
) -> Any:
    """How many elements each window averages."""
    if override:
        return override
    divisors: Any = 1
    parts = zip(image[-window.rank :], result[-window.rank :], *window[:3], strict=True)
    for size, count, taps, stride, padding in parts:
        start = el.arange(count) * stride - padding
        margin = padding if counts_padding else 0
        covered = el.minimum(start + taps, size + margin) - el.maximum(start, -margin)
        divisors = el.asarray(divisors)[..., None] * covered
    return divisors


def _sum_pool(image: Traced, window: Window, shape: Shape) -> Any:
    return _over_taps("add", window, shape, lambda _, source: Read(image, source))


def _avg_pool(
    rank: int, out: Result, x: Traced, taps: Ints, stride: Ints, padding: Ints, *modes: Any
) -> Any:
    window = Window.of(rank, taps, stride, padding, [1])
    total = _sum_pool(window.pad(widened(x), out.shape[-rank:]), window, out.shape)
    return total / _divisors(window, x.shape, out.shape, *modes[1:])


def _avg_pool_backward(rank: int, out: Result, gradient: Traced, x: Traced, *rest: Any) -> Any:
    window = Window.of(rank, *rest[:3], [1])
    shares = widened(gradient) / _divisors(window, x.shape, gradient.shape, *rest[4:])
    return _sum_pool(*window.transposed(shares, x.shape[-rank:]), x.shape)


def _adapt(x: Traced, axis: int, count: Dim, is_backward: bool = False) -> Traced:
    """Average `count` windows that cover an axis evenly, or spread averages over `count` places."""
    places, windows = (count, x.shape[axis]) if is_backward else (x.shape[axis], count)

    def share(*indices: Term) -> Any:
        *at, source = indices
        place, window = (at[axis], source) if is_backward else (source, at[axis])
        start, end = window * places // windows, ((window + 1) * places + windows - 1) // windows
        value = Read(x, replaced(at, axis, source)) / (end - start)
        return el.where((start <= place) & (place < end), value, 0)

    return loops.reduce("add", [*replaced(x.shape, axis, count), x.shape[axis]], [x.ndim], share)


@rule(aten._adaptive_avg_pool2d, aten._adaptive_avg_pool3d)
def adaptive_avg_pool(out: Result, x: Traced, counts: Sequence[Dim]) -> Traced:
    x = widened(x)
    for axis in range(x.ndim - len(counts), x.ndim):
        size, count = x.shape[axis], out.shape[axis]
        if not sizes.is_same(count, 0) and sizes.is_same(size % count, 0):
            x = el.mean(reshaped(x, replaced(x.shape, axis, count, size // count)), axis=axis + 1)
        else:
            x = _adapt(x, axis, count)
    return x


@rule(aten._adaptive_avg_pool2d_backward)
def adaptive_avg_pool_backward(out: Result, gradient: Traced, x: Traced) -> Traced:
    gradient = widened(gradient)
    for axis in (x.ndim - 2, x.ndim - 1):
        gradient = _adapt(gradient, axis, x.shape[axis], is_backward=True)
    return gradient


for _rank in (2, 3):
    rule(getattr(aten, f"max_pool{_rank}d_with_indices"))(partial(_max_pool, _rank))
    rule(getattr(aten, f"max_pool{_rank}d_with_indices_backward"))(
        partial(_max_pool_backward, _rank)
    )
    rule(getattr(aten, f"avg_pool{_rank}d"))(partial(_avg_pool, _rank))
    rule(getattr(aten, f"avg_pool{_rank}d_backward"))(partial(_avg_pool_backward, _rank))
