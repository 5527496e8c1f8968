"""The elementwise functions. `_trace.rules` has their types and formulas."""

from collections.abc import Callable
from typing import Any

from .._trace import apply, promotion, sizes, terms
from .._trace.polynomials import LARGEST
from .._trace.terms import Term
from .common import Exponent, Operand, P, array_function


def _elementwise(function: Callable[P, Any]) -> Callable[P, Any]:
    return array_function(function, elementwise=True)


def _publish(function: Callable[..., Any], name: str, doc: str) -> Callable[..., Any]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    # A product is zero where a sparse operand stores nothing, even if the number is infinite.
    return array_function(function, elementwise=name != "multiply")


def _unary(name: str, doc: str) -> Callable[[Operand], Any]:
    def function(x: Operand, /) -> Any:
        return apply.apply(name, x)

    return _publish(function, name, doc)


def _binary(name: str, doc: str) -> Callable[[Operand, Operand], Any]:
    def function(x1: Operand, x2: Operand, /) -> Any:
        return apply.apply(name, x1, x2)

    return _publish(function, name, doc)


abs = _unary("abs", "The absolute value.")
acos = _unary("acos", "The inverse cosine.")
acosh = _unary("acosh", "The inverse hyperbolic cosine.")
asin = _unary("asin", "The inverse sine.")
asinh = _unary("asinh", "The inverse hyperbolic sine.")
atan = _unary("atan", "The inverse tangent.")
atanh = _unary("atanh", "The inverse hyperbolic tangent.")
bitwise_invert = _unary("bitwise_invert", "`~x`.")
ceil = _unary("ceil", "The least whole number that is not below `x`.")
conj = _unary("conj", "The complex conjugate.")
cos = _unary("cos", "The cosine.")
cosh = _unary("cosh", "The hyperbolic cosine.")
erf = _unary("erf", "The error function.")
exp = _unary("exp", "The exponential.")
expm1 = _unary("expm1", "`exp(x) - 1`, accurate near 0.")
floor = _unary("floor", "The greatest whole number that is not above `x`.")
imag = _unary("imag", "The imaginary part.")
isfinite = _unary("isfinite", "Whether `x` is neither infinite nor NaN.")
isinf = _unary("isinf", "Whether `x` is infinite.")
isnan = _unary("isnan", "Whether `x` is NaN.")
log = _unary("log", "The natural logarithm.")
log1p = _unary("log1p", "`log(1 + x)`, accurate near 0.")
log2 = _unary("log2", "The logarithm to base 2.")
log10 = _unary("log10", "The logarithm to base 10.")
logical_not = _unary("logical_not", "Whether `x` is zero.")
negative = _unary("negative", "`-x`.")
positive = _unary("positive", "`+x`.")
real = _unary("real", "The real part.")
reciprocal = _unary("reciprocal", "`1 / x`.")
round = _unary("round", "The nearest whole number, with ties to even.")
sign = _unary("sign", "`x / abs(x)`, and 0 for 0.")
signbit = _unary("signbit", "Whether the sign bit is set.")
sin = _unary("sin", "The sine.")
sinh = _unary("sinh", "The hyperbolic sine.")
sqrt = _unary("sqrt", "The square root.")
square = _unary("square", "`x * x`.")
tan = _unary("tan", "The tangent.")
tanh = _unary("tanh", "The hyperbolic tangent.")
trunc = _unary("trunc", "The nearest whole number toward zero.")

add = _binary("add", "`x1 + x2`.")
atan2 = _binary("atan2", "The angle of the point `(x2, x1)`.")
bitwise_and = _binary("bitwise_and", "`x1 & x2`.")
bitwise_left_shift = _binary("bitwise_left_shift", "`x1 << x2`.")
bitwise_or = _binary("bitwise_or", "`x1 | x2`.")
bitwise_right_shift = _binary("bitwise_right_shift", "`x1 >> x2`.")
bitwise_xor = _binary("bitwise_xor", "`x1 ^ x2`.")
copysign = _binary("copysign", "The magnitude of `x1` with the sign of `x2`.")
divide = _binary("divide", "`x1 / x2`.")
equal = _binary("equal", "`x1 == x2`.")
floor_divide = _binary("floor_divide", "`x1 // x2`, which is 0 for an integer 0 in `x2`.")
greater = _binary("greater", "`x1 > x2`.")
greater_equal = _binary("greater_equal", "`x1 >= x2`.")
hypot = _binary("hypot", "`sqrt(x1**2 + x2**2)`, without overflow on the way.")
less = _binary("less", "`x1 < x2`.")
less_equal = _binary("less_equal", "`x1 <= x2`.")
logaddexp = _binary("logaddexp", "`log(exp(x1) + exp(x2))`, without overflow on the way.")
logical_and = _binary("logical_and", "Whether both are nonzero.")
logical_or = _binary("logical_or", "Whether either is nonzero.")
logical_xor = _binary("logical_xor", "Whether just one is nonzero.")
maximum = _binary("maximum", "The greater, or NaN if either is.")
minimum = _binary("minimum", "The lesser, or NaN if either is.")
multiply = _binary("multiply", "`x1 * x2`.")
nextafter = _binary("nextafter", "The neighbour of `x1` toward `x2`.")
not_equal = _binary("not_equal", "`x1 != x2`.")
remainder = _binary("remainder", "`x1 % x2`, which has the sign of `x2`.")
subtract = _binary("subtract", "`x1 - x2`.")


@_elementwise
def pow(x1: Operand, x2: Exponent, /) -> Any:
    """`x1 ** x2`."""
    return apply.apply("pow", x1, x2)


@_elementwise
def clip(x: Operand, /, min: Operand = None, max: Operand = None) -> Any:
    """`x` kept within the bounds that are given, in its own type."""
    given = (("maximum", min), ("minimum", max))
    bounds = {name: bound for name, bound in given if bound is not None}

    def clamp(element: Term, *limits: Term) -> Term:
        promotion.check_kind("clip", element._dtype, "iuf")
        result = element
        for name, limit in zip(bounds, limits, strict=True):
            result = apply.apply(name, result, _within_range(limit, element._dtype))
        return terms.cast(result, element._dtype)

    return apply.elementwise("clip", clamp, x, *bounds.values())


def _within_range(bound: Term, dtype: str) -> Term:
    """A Python int beyond an integer type's range bounds nothing."""
    linear = terms.as_linear(bound)
    if linear is None or linear.scales or promotion.letter(dtype) == "f":
        return bound
    low, high = promotion.integer_range(dtype)
    # The limits of a 64-bit type may be past those of a size.
    low, high = max(low, -LARGEST), min(high, LARGEST)
    return terms.number(sizes.minimum(sizes.maximum(linear.offset, low), high))


@_elementwise
def where(condition: Operand, x1: Operand, x2: Operand, /) -> Any:
    """`x1` where `condition` holds, and `x2` elsewhere. Both are always computed."""
    return apply.elementwise("where", apply.where, condition, x1, x2)
