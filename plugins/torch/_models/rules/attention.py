"""Scaled dot-product attention, as two einsums around a softmax.

Heads that share their keys get an axis of their own, `g`, so that keys are never repeated.
"""

from collections.abc import Sequence
from typing import Any

import einloom as el
from einloom._trace import apply, loops, sizes
from einloom._trace.terms import Read, Term
from einloom._trace.values import Traced

from .normalisation import exponentials
from .shapes import reshaped
from .table import Result, UnsupportedError, aten, rule, widened


class _Attention:
    def __init__(self, query: Traced, key: Traced, dropout: float, scale: Any) -> None:
        if dropout:
            raise UnsupportedError("with dropout")
        self._heads = key.shape[1]
        self._g = "" if sizes.is_same(query.shape[1], self._heads) else "g"
        self.query, self.key = self.grouped(widened(query)), widened(key)
        self.scale = query.shape[-1] ** -0.5 if scale is None else scale

    def grouped(self, x: Traced) -> Any:
        """A tensor that has the query's heads, or one for them all, with the axis `g`."""
        if not self._g:
            return x
        batch, heads, *rest = x.shape
        split = (1, 1) if sizes.is_same(heads, 1) else (self._heads, heads // self._heads)
        return reshaped(x, [batch, *split, *rest])

    def einsum(self, spec: str, *operands: Any) -> Any:
        return el.einsum(spec.replace("g", self._g), *operands)

    def scores(self, mask: Traced | None, is_causal: bool) -> Any:
        products = self.einsum("bhgqd,bhkd->bhgqk", self.query, self.key) * self.scale
        if mask is not None:
            products += self.grouped(reshaped(mask, [*[1] * (4 - mask.ndim), *mask.shape]))

        def visible(*at: Term) -> Term:
            hidden = apply.as_term(float("-inf"), "")
            return apply.where(at[-1] <= at[-2], Read(products, at), hidden)

        return loops.tabulate(products.shape, visible) if is_causal else products


@rule(aten._scaled_dot_product_flash_attention_for_cpu)
def attention(
    out: Sequence[Result],
    query: Traced,
    key: Traced,
    value: Traced,
    dropout: float,
    is_causal: bool,
    attn_mask: Traced | None = None,
    scale: Any = None,
) -> tuple[Any, Any]:
    """The result, and the logarithm of each row's divisor."""
    heads = _Attention(query, key, dropout, scale)
    weights, total, peak = exponentials(heads.scores(attn_mask, is_causal), [-1])
    # Dividing last takes a pass over the result in place of one over the scores.
    result = heads.einsum("bhgqk,bhkd->bhgqd", weights, widened(value)) * (1 / total)
    return reshaped(result, out[0].shape), reshaped(peak + el.log(total), out[1].shape)


@rule(aten._scaled_dot_product_flash_attention_for_cpu_backward)
def attention_backward(
    out: Sequence[Result],
    gradient: Traced,
    query: Traced,
    key: Traced,
    value: Traced,
    result: Traced,
    log_total: Traced,
    dropout: float,
    is_causal: bool,
    attn_mask: Traced | None = None,
    scale: Any = None,
) -> tuple[Any, Any, Any]:
    heads = _Attention(query, key, dropout, scale)
    seed = heads.grouped(widened(gradient))
    weights = el.exp(heads.scores(attn_mask, is_causal) - heads.grouped(log_total)[..., None])
    by_weight = heads.einsum("bhgqd,bhkd->bhgqk", seed, widened(value))
    expected = el.sum(seed * heads.grouped(result), axis=-1, keepdims=True)
    by_score = weights * (by_weight - expected) * heads.scale
    return (
        reshaped(heads.einsum("bhgqk,bhkd->bhgqd", by_score, heads.key), out[0].shape),
        heads.einsum("bhgqk,bhgqd->bhkd", by_score, heads.query),
        heads.einsum("bhgqk,bhgqd->bhkd", weights, seed),
    )
