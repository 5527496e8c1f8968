"""Matrix products, on the axes that their operands had before PyTorch flattened them.

view(mm(view(x, [b * s, k]), w), [b, s, n])  =>  einsum("bsk,kn->bsn", x, w)
"""

from typing import Any

import einloom as el
from einloom._trace.values import Traced

from .pointwise import scaled
from .shapes import reshaped, unflattened
from .table import Result, aten, rule


def _with_rows(x: Traced) -> Traced:
    return reshaped(x, [*unflattened(x), *x.shape[1:]])


@rule(aten.mm.default)
def mm(out: Result, a: Traced, b: Traced) -> Traced:
    return reshaped(el.einsum("...k,kn->...n", _with_rows(a), b), out.shape)


@rule(aten.addmm.default)
def addmm(out: Result, bias: Traced, a: Traced, b: Traced, beta: Any = 1, alpha: Any = 1) -> Traced:
    rows = _with_rows(a) if bias.ndim < 2 else a
    result = scaled(el.einsum("...k,kn->...n", rows, b, out_dtype=out.wide), alpha)
    # With a beta of 0, not even a NaN of the bias gets through.
    result = result if beta == 0 else result + scaled(bias, beta)
    return reshaped(el.astype(result, out.dtype), out.shape)


@rule(aten.linear.default)
def linear(out: Result, x: Traced, weight: Any, bias: Traced | None) -> Traced:
    """The weight may be quantised."""
    if len(weight.shape) == 1:
        product = el.einsum("...k,k->...", x, weight, out_dtype=out.wide)
    else:
        rows = _with_rows(x) if x.ndim == 2 and (bias is None or bias.ndim < 2) else x
        product = el.einsum("...k,nk->...n", rows, weight, out_dtype=out.wide)
    return reshaped(el.astype(product if bias is None else product + bias, out.dtype), out.shape)


@rule(aten.bmm.default)
def bmm(out: Result, a: Traced, b: Traced) -> Traced:
    batch = max(unflattened(a), unflattened(b), key=len)
    operands = (reshaped(x, [*batch, *x.shape[1:]]) for x in (a, b))
    return reshaped(el.einsum("...mk,...kn->...mn", *operands), out.shape)
