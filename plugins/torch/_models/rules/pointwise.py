"""Ops that compute each element from those at its place: arithmetic, logic and activations."""

import math
import operator
from collections.abc import Callable
from typing import Any

import einloom as el
from einloom._trace import apply, promotion, terms, values
from einloom._trace.sizes import Size
from einloom._trace.terms import Call, Term
from einloom._trace.values import Traced

from .table import Result, Rule, aten, prims, rule


def _map(formula: Callable[..., Any], dtype: str, *arguments: Any, **options: Any) -> Any:
    """`formula` of the tensors' elements in `dtype`. Constants reach it as Python's own."""
    varying = [i for i, each in enumerate(arguments) if isinstance(each, Traced | Size)]

    def element(*elements: Term) -> Term:
        given = dict(zip(varying, (terms.cast(each, dtype) for each in elements), strict=True))
        value = formula(*(given.get(i, each) for i, each in enumerate(arguments)), **options)
        return apply.as_term(value, "the result")

    return apply.elementwise("an op", element, *(arguments[i] for i in varying))


def pointwise(*ops: Any) -> Callable[[Rule], Rule]:
    """A rule from the formula of one element, whose operands are promoted to the result's type."""

    def enter(formula: Rule) -> Rule:
        rule(*ops)(
            lambda out, *arguments, **options: _map(formula, out.wide, *arguments, **options)
        )
        return formula

    return enter


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def function(_: Result, x: Any, y: Any) -> Any:
        # Beside a tensor with axes, a 0-d one of the same kind is as weak as a number.
        if isinstance(x, Traced) and isinstance(y, Traced) and (x.ndim == 0) != (y.ndim == 0):
            strong = x if x.ndim else y
            if promotion.letter(x._dtype) == promotion.letter(y._dtype):
                return _map(compare, strong._dtype, x, y)
        if isinstance(y, float) and promotion.letter(x._dtype) != "f":
            return _map(compare, "float32", x, y)
        return compare(x, y)

    return function


_SAME_NAME = """
    acos acosh asin asinh atan atan2 atanh bitwise_and bitwise_left_shift bitwise_or
    bitwise_right_shift bitwise_xor ceil copysign cos cosh erf exp expm1 floor floor_divide hypot
    log log10 log1p log2 logical_and logical_not logical_or logical_xor maximum minimum nextafter
    reciprocal remainder sin sinh sqrt tan tanh trunc
"""
for _name in _SAME_NAME.split():
    pointwise(getattr(aten, _name))(getattr(el, _name))

for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    rule(getattr(aten, _name))(_comparison(getattr(operator, _name)))

pointwise(aten.bitwise_not)(el.bitwise_invert)
pointwise(aten.mul)(el.multiply)
pointwise(aten.neg)(el.negative)
pointwise(aten.round.default)(el.round)

# The type of their result is not that of their operand.
rule(aten.abs)(lambda _, x: el.abs(x))
rule(aten.isinf)(lambda _, x: el.isinf(x))
rule(aten.isnan)(lambda _, x: el.isnan(x))
rule(aten.signbit)(lambda _, x: el.signbit(x))


@rule(aten.where.self)
def where(out: Result, condition: Traced, x: Traced, y: Traced) -> Any:
    return el.where(condition, el.astype(x, out.dtype), el.astype(y, out.dtype))


def scaled(x: Any, factor: Any) -> Any:
    return x if isinstance(factor, int | float) and factor == 1 else x * factor


@pointwise(aten.add)
def add(x: Any, y: Any, alpha: Any = 1) -> Any:
    return x + scaled(y, alpha)


@pointwise(aten.sub)
def sub(x: Any, y: Any, alpha: Any = 1) -> Any:
    return x - scaled(y, alpha)


@pointwise(aten.fmod)
def fmod(x: Any, y: Any) -> Any:
    operands = [x, terms.convert(apply.as_term(y, "the divisor"), x._dtype)]
    return Call("fmod", lambda a, b: a.combine("truncated_remainder", b), operands, x._dtype)


@pointwise(aten.div, aten.true_divide)
def div(x: Any, y: Any, rounding_mode: str | None = None) -> Any:
    if rounding_mode is None:
        return x / y
    if rounding_mode == "floor":
        return x // y
    return el.trunc(x / y) if promotion.letter(x._dtype) == "f" else (x - fmod(x, y)) // y


@pointwise(aten.pow)
def power(x: Any, y: Any) -> Any:
    return rsqrt(x) if values.is_number(y) and y == -0.5 else x**y


@pointwise(aten.rsqrt)
def rsqrt(x: Any) -> Any:
    return 1 / el.sqrt(x)


@pointwise(aten.exp2)
def exp2(x: Any) -> Any:
    return 2**x


@pointwise(aten.sign)
def sign(x: Any) -> Any:
    return x if x._dtype == "bool" else el.astype(x > 0, x.dtype) - el.astype(x < 0, x.dtype)


@pointwise(aten.clamp, aten.hardtanh)
def clamp(x: Any, low: Any, high: Any) -> Any:
    return el.clip(x, low, high)


@pointwise(aten.relu)
def relu(x: Any) -> Any:
    return el.maximum(x, 0)


@pointwise(aten.leaky_relu)
def leaky_relu(x: Any, slope: float) -> Any:
    return el.where(x > 0, x, x * slope)


@pointwise(aten.elu)
def elu(x: Any, alpha: float, scale: float, input_scale: float) -> Any:
    return el.where(x > 0, x, alpha * el.expm1(x * input_scale)) * scale


@pointwise(aten.sigmoid)
def sigmoid(x: Any) -> Any:
    return 1 / (1 + el.exp(-x))


@pointwise(aten.silu)
def silu(x: Any) -> Any:
    return x / (1 + el.exp(-x))


@pointwise(aten.gelu)
def gelu(x: Any, approximate: str = "none") -> Any:
    if approximate == "tanh":
        return 0.5 * x * (1 + el.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return 0.5 * x * (1 + el.erf(x * math.sqrt(0.5)))


@rule(aten._to_copy, prims.convert_element_type)
def convert(_: Result, x: Traced, *unused: object) -> Traced:
    """Every rule's value is cast to the type of its result."""
    return x
