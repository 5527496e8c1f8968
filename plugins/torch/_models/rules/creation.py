"""Ops that make a tensor from numbers."""

from typing import Any

from einloom._trace import apply, loops, promotion, terms
from einloom._trace.terms import Number
from einloom._trace.values import Traced

from .table import Result, aten, prims, rule


def filled(out: Result, value: Any) -> Traced:
    return loops.fill(out.shape, terms.cast(apply.as_term(value, "the value"), out.dtype))


@rule(aten.full, aten.full_like, aten.fill.Scalar)
def full(out: Result, _: object, value: Any) -> Traced:
    return filled(out, value)


@rule(aten.scalar_tensor)
def scalar_tensor(out: Result, value: Any) -> Traced:
    return filled(out, value)


@rule(aten.empty, aten.empty_like, aten.empty_permuted, aten.empty_strided, aten.new_empty_strided)
def empty(out: Result, *unused: object) -> Traced:
    return filled(out, 0)


@rule(aten.arange.start_step)
def arange(out: Result, start: Any, _: object, step: Any) -> Traced:
    zero = Number(0, "float64" if promotion.letter(out.dtype) == "f" else "int64")
    return loops.tabulate(out.shape, lambda i: terms.cast((i + zero) * step + start, out.dtype))


@rule(prims.iota)
def iota(out: Result, _: object, *, start: Any, step: Any, requires_grad: bool) -> Traced:
    return arange(out, start, None, step)
