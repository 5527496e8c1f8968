"""Each elementwise function: the types that it takes and gives, and its formula."""

import operator
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from . import formulas
from .scalars import Scalar

_ANY, _NUMERIC, _REAL, _REAL_NUMERIC, _BITS = "biufc", "iufc", "biuf", "iuf", "biu"


class Rule(NamedTuple):
    formula: Callable[..., Any]
    kinds: str  # of the type that the operands are cast to
    # What the operands' common type becomes first.
    computes: Literal["same", "inexact", "quotient", "bool"] = "same"
    gives: Literal["same", "bool", "real"] = "same"
    # Whether a narrow float would lose digits between the steps of the formula.
    widens: bool = False


def _op(name: str) -> Callable[[Scalar, Scalar], Scalar]:
    return lambda x, y: x.combine(name, y)


def _transcendental(op: str, of_complex: Callable[[Scalar], Scalar] | None = None) -> Rule:
    def formula(x: Scalar) -> Scalar:
        return of_complex(x) if of_complex and x.kind == "c" else x.math(op)

    return Rule(formula, "fc", "inexact")


def _rounding(op: str, kinds: str = _REAL) -> Rule:
    return Rule(lambda x: formulas.to_whole(x, op), kinds)


RULES: dict[str, Rule] = {
    "abs": Rule(abs, _ANY, gives="real"),
    "acos": _transcendental("acos", formulas.complex_acos),
    "acosh": _transcendental("acosh", formulas.complex_acosh),
    "add": Rule(operator.add, _ANY),
    "asin": _transcendental("asin", formulas.complex_asin),
    "asinh": _transcendental("asinh", formulas.complex_asinh),
    "atan": _transcendental("atan", formulas.complex_atan),
    "atan2": Rule(lambda y, x: y.math("atan2", x), "f", "inexact"),
    "atanh": _transcendental("atanh", formulas.complex_atanh),
    "bitwise_and": Rule(operator.and_, _BITS),
    "bitwise_invert": Rule(operator.invert, _BITS),
    "bitwise_left_shift": Rule(_op("shift_left"), "iu"),
    "bitwise_or": Rule(operator.or_, _BITS),
    "bitwise_right_shift": Rule(_op("shift_right"), "iu"),
    "bitwise_xor": Rule(operator.xor, _BITS),
    "ceil": _rounding("ceil"),
    "conj": Rule(lambda x: x.math("conj") if x.kind == "c" else x, _ANY),
    "copysign": Rule(lambda x, y: x.math("copysign", y), "f", "inexact"),
    "cos": _transcendental("cos"),
    "cosh": _transcendental("cosh", formulas.complex_cosh),
    "divide": Rule(operator.truediv, "fc", "quotient"),
    "equal": Rule(Scalar.equals, _ANY, gives="bool"),
    "erf": Rule(lambda x: x.math("erf"), "f", "inexact"),
    "exp": _transcendental("exp"),
    "expm1": _transcendental("expm1"),
    "floor": _rounding("floor"),
    "floor_divide": Rule(formulas.floor_divide, _REAL_NUMERIC, widens=True),
    "greater": Rule(operator.gt, _REAL, gives="bool"),
    "greater_equal": Rule(operator.ge, _REAL, gives="bool"),
    "hypot": Rule(formulas.hypot, "f", "inexact", widens=True),
    "imag": Rule(lambda x: x.imag, _ANY, gives="real"),
    "isfinite": Rule(formulas.is_finite, _ANY, gives="bool"),
    "isinf": Rule(formulas.is_infinite, _ANY, gives="bool"),
    "isnan": Rule(formulas.is_nan, _ANY, gives="bool"),
    "less": Rule(operator.lt, _REAL, gives="bool"),
    "less_equal": Rule(operator.le, _REAL, gives="bool"),
    "log": _transcendental("log"),
    "log1p": _transcendental("log1p"),
    "log2": Rule(lambda x: formulas.logarithm(x, 2), "fc", "inexact"),
    "log10": Rule(lambda x: formulas.logarithm(x, 10), "fc", "inexact"),
    "logaddexp": Rule(formulas.log_add_exp, "f", "inexact", widens=True),
    "logical_and": Rule(operator.and_, "b", "bool"),
    "logical_not": Rule(operator.invert, "b", "bool"),
    "logical_or": Rule(operator.or_, "b", "bool"),
    "logical_xor": Rule(operator.xor, "b", "bool"),
    "maximum": Rule(Scalar.maximum, _REAL),
    "minimum": Rule(Scalar.minimum, _REAL),
    "multiply": Rule(operator.mul, _ANY),
    "negative": Rule(operator.neg, _NUMERIC),
    "nextafter": Rule(formulas.next_after, "f", "inexact"),
    "not_equal": Rule(Scalar.differs, _ANY, gives="bool"),
    "positive": Rule(lambda x: x, _NUMERIC),
    "pow": Rule(formulas.power, _NUMERIC),
    "real": Rule(lambda x: x.real, _ANY, gives="real"),
    "reciprocal": Rule(lambda x: 1 / x, "fc", "quotient"),
    "remainder": Rule(formulas.remainder, _REAL_NUMERIC, widens=True),
    "round": _rounding("roundeven", _ANY),
    "sign": Rule(formulas.sign, _NUMERIC),
    "signbit": Rule(formulas.sign_bit, "f", "inexact", "bool"),
    "sin": _transcendental("sin"),
    "sinh": _transcendental("sinh", formulas.complex_sinh),
    "sqrt": _transcendental("sqrt"),
    "square": Rule(lambda x: x * x, _ANY),
    "subtract": Rule(operator.sub, _NUMERIC),
    "tan": _transcendental("tan"),
    "tanh": _transcendental("tanh"),
    "trunc": _rounding("trunc"),
}
