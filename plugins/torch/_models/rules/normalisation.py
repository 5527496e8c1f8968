"""Softmax and the norms, each as the few passes over a row that the compiler fuses."""

from collections.abc import Sequence
from typing import Any

import einloom as el
from einloom._trace.sizes import Dim
from einloom._trace.values import Traced

from .shapes import reshaped
from .table import Result, aten, axes_of, rule, widened


@rule(aten._softmax)
def softmax(_: Result, x: Traced, dim: int, half_to_float: bool) -> Any:
    return el.softmax(widened(x), axis=axes_of(x, dim))


def exponentials(scores: Any, axes: Sequence[int]) -> tuple[Any, Any, Any]:
    """Softmax before its division, the divisor, and the peak that was subtracted.

    A row that is masked out altogether gives zeros.
    """
    peak = el.max(scores, axis=axes, keepdims=True)
    peak = el.where(peak == float("-inf"), 0, peak)
    weights = el.exp(scores - peak)
    # Any other row has a 1 among its weights.
    return weights, el.maximum(el.sum(weights, axis=axes, keepdims=True), 1), peak


@rule(aten._safe_softmax)
def safe_softmax(out: Result, x: Traced, dim: int, dtype: object) -> Any:
    weights, total, _ = exponentials(el.astype(x, out.wide), axes_of(x, dim))
    return weights * (1 / total)


@rule(aten._log_softmax)
def log_softmax(_: Result, x: Traced, dim: int, half_to_float: bool) -> Any:
    axes = axes_of(x, dim)
    shifted = widened(x) - el.max(widened(x), axis=axes, keepdims=True)
    return shifted - el.log(el.sum(el.exp(shifted), axis=axes, keepdims=True))


def _standardise(x: Any, axes: Sequence[int], epsilon: float) -> tuple[Any, Any, Any]:
    """`x` with mean 0 and variance 1, its old mean, and the factor that was applied."""
    mean = el.mean(x, axis=axes, keepdims=True)
    factor = 1 / el.sqrt(el.var(x, axis=axes, keepdims=True) + epsilon)
    return (x - mean) * factor, mean, factor


def _affine(x: Any, weight: Any, bias: Any) -> Any:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def _by_channel(x: Traced, vector: Traced | None) -> Any:
    """A vector, shaped to broadcast along the second axis of `x`."""
    return None if vector is None else reshaped(vector, [x.shape[1], *[1] * (x.ndim - 2)])


@rule(aten.native_layer_norm)
def layer_norm(
    _: object, x: Traced, shape: Sequence[Dim], weight: Any, bias: Any, epsilon: float
) -> tuple[Any, Any, Any]:
    standard, mean, factor = _standardise(widened(x), list(range(-len(shape), 0)), epsilon)
    return _affine(standard, weight, bias), mean, factor


@rule(aten.native_group_norm)
def group_norm(
    out: Sequence[Result], x: Traced, weight: Any, bias: Any, *counts_and_epsilon: Any
) -> tuple[Any, Any, Any]:
    batch, channels, _, groups, epsilon = counts_and_epsilon
    grouped = reshaped(widened(x), [batch, groups, channels // groups, *x.shape[2:]])
    standard, mean, factor = _standardise(grouped, list(range(2, grouped.ndim)), epsilon)
    result = _affine(reshaped(standard, x.shape), _by_channel(x, weight), _by_channel(x, bias))
    return result, reshaped(mean, out[1].shape), reshaped(factor, out[2].shape)


@rule(aten._native_batch_norm_legit_no_training)
def batch_norm(
    out: Sequence[Result],
    x: Traced,
    weight: Any,
    bias: Any,
    mean: Any,
    variance: Traced,
    momentum: float,
    epsilon: float,
) -> tuple[Any, Any, Any]:
    scale = _affine(1 / el.sqrt(widened(variance) + epsilon), weight, None)
    shift = _affine(-mean, scale, bias)
    result = _affine(widened(x), _by_channel(x, scale), _by_channel(x, shift))
    return result, el.zeros(out[1].shape), el.zeros(out[2].shape)
