"""Sums, extrema and scans. Each result is reshaped to the one inferred, which honours `keepdim`."""

from collections.abc import Callable, Sequence
from typing import Any

import einloom as el
from einloom._trace import loops, sizes
from einloom._trace.values import Traced

from .shapes import reshaped
from .table import Result, aten, axes_of, prims, rule, widened

Dims = int | Sequence[int] | None


def _reduction(function: Callable[..., Any]) -> Callable[..., Traced]:
    """The rule of an op that computes in the type of its result."""

    def reduce(out: Result, x: Traced, dims: Dims = None, keepdim: bool = False) -> Traced:
        return reshaped(function(loops.cast(x, out.dtype), axis=axes_of(x, dims)), out.shape)

    return reduce


rule(aten.sum, prims.sum)(_reduction(el.sum))
rule(aten.prod)(_reduction(el.prod))
rule(aten.mean)(_reduction(el.mean))
rule(aten.amax, aten.max.default)(_reduction(el.max))
rule(aten.amin, aten.min.default)(_reduction(el.min))


@rule(aten.any)
def any_(out: Result, x: Traced, dims: Dims = None, keepdim: bool = False) -> Traced:
    return reshaped(el.any(x, axis=[] if dims == [] else axes_of(x, dims)), out.shape)


def _position(function: Callable[..., Any]) -> Callable[..., Traced]:
    def position(out: Result, x: Traced, dim: int | None, keepdim: bool) -> Traced:
        return reshaped(function(x, axis=dim if x.ndim else None), out.shape)

    return position


rule(aten.argmax)(_position(el.argmax))
rule(aten.argmin)(_position(el.argmin))


@rule(aten.max.dim)
def max_dim(out: Sequence[Result], *arguments: Any) -> tuple[Traced, Traced]:
    return _reduction(el.max)(out[0], *arguments), _position(el.argmax)(out[1], *arguments)


@rule(aten.min.dim)
def min_dim(out: Sequence[Result], *arguments: Any) -> tuple[Traced, Traced]:
    return _reduction(el.min)(out[0], *arguments), _position(el.argmin)(out[1], *arguments)


@rule(aten.var.correction)
def var(out: Result, x: Traced, dims: Dims, correction: Any = None, keepdim: bool = False) -> Any:
    correction = 1 if correction is None else correction
    return reshaped(el.var(x, axis=axes_of(x, dims), correction=correction), out.shape)


@rule(aten.var_mean.correction)
def var_mean(out: Sequence[Result], x: Traced, dims: Dims, **options: Any) -> tuple[Any, Any]:
    return var(out[0], x, dims, **options), _reduction(el.mean)(out[1], x, dims)


@rule(aten.linalg_vector_norm)
def vector_norm(out: Result, x: Traced, order: float, dims: Dims, keepdim: bool) -> Traced:
    return reshaped(norm(loops.cast(el.abs(x), out.wide), order, axes_of(x, dims)), out.shape)


def norm(lengths: Any, order: float, axes: Sequence[int]) -> Any:
    if order == 0:
        return el.count_nonzero(lengths, axis=axes)
    if abs(order) == float("inf"):
        return (el.max if order > 0 else el.min)(lengths, axis=axes)
    return el.sum(lengths**order, axis=axes) ** (1 / order)


@rule(aten._cdist_forward)
def cdist(out: Result, x: Traced, y: Traced, order: float, mode: int | None) -> Any:
    if sizes.is_same(x.shape[-1], 0):
        return el.zeros(out.shape)
    return norm(abs(widened(x)[..., None, :] - widened(y)[..., None, :, :]), order, [-1])


@rule(aten.cumsum)
def cumsum(out: Result, x: Traced, dim: int) -> Any:
    return el.cumulative_sum(x, axis=dim, dtype=out.dtype) if x.ndim else x


@rule(aten.cumprod)
def cumprod(out: Result, x: Traced, dim: int) -> Any:
    return el.cumulative_prod(x, axis=dim, dtype=out.dtype) if x.ndim else x
