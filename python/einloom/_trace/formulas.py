"""The elementwise functions that no single op computes, with NumPy's special cases."""

import math
from typing import Any

from . import promotion
from .scalars import Scalar


def is_nan(x: Scalar) -> Any:
    return x.differs(x)


def is_infinite(x: Scalar) -> Any:
    if x.kind == "c":
        return is_infinite(x.real) | is_infinite(x.imag)
    return abs(x).equals(math.inf) if x.kind == "f" else Scalar.constant(False, "bool")


def is_finite(x: Scalar) -> Any:
    if x.kind == "c":
        return is_finite(x.real) & is_finite(x.imag)
    return abs(x) < math.inf if x.kind == "f" else Scalar.constant(True, "bool")


def sign(x: Scalar) -> Any:
    if x.kind == "c":
        return x.math("sign")
    if x.kind == "f":
        return (abs(x) > 0).select(x.like(1).math("copysign", x), abs(x))
    return (x.maximum(-1) if x.kind == "i" else x).minimum(1)


def order(x: Scalar, y: Scalar) -> Any:
    """-1, 0 or 1 as an `int64`, for integers of any two types."""
    a, b = x.cast("uint64"), y.cast("uint64")
    by_sign = (y < 0).cast("int64") - (x < 0).cast("int64")
    return by_sign.differs(0).select(by_sign, (a > b).cast("int64") - (a < b).cast("int64"))


def _as_integer(x: Scalar) -> Scalar:
    return x.bitcast(f"int{promotion.bits(x.dtype)}")


def sign_bit(x: Scalar) -> Any:
    return _as_integer(x) < 0


def next_after(x: Scalar, y: Scalar) -> Any:
    bits = _as_integer(x)
    away_from_zero = (x < y).equals(x > 0)
    stepped = away_from_zero.select(bits + 1, bits - 1).bitcast(x.dtype)
    smallest = bits.like(1).bitcast(x.dtype).math("copysign", y)
    moved = x.equals(y).select(y, x.equals(0).select(smallest, stepped))
    return (is_nan(x) | is_nan(y)).select(x + y, moved)


def to_whole(x: Scalar, op: str) -> Scalar:
    if x.kind == "c":
        return x.real.math(op).plus_i(x.imag.math(op))
    return x.math(op) if x.kind == "f" else x


def _truncated_division(x: Scalar, y: Scalar) -> tuple[Any, Any]:
    """C's remainder, and whether flooring would give another."""
    rest = x.combine("truncated_remainder", y)
    return rest, rest.differs(0) & (rest < 0).differs(y < 0)


def remainder(x: Scalar, y: Scalar) -> Any:
    rest, wraps = _truncated_division(x, y)
    rest = wraps.select(rest + y, rest)
    return rest.math("copysign", y) if x.kind == "f" else rest


def floor_divide(x: Scalar, y: Scalar) -> Any:
    if x.kind != "f":
        return x / y
    # Flooring the rounded quotient would give 10 for 1 // 0.1, where the remainder says 9.
    rest, wraps = _truncated_division(x, y)
    near = (x - rest) / y
    near = wraps.select(near - 1, near)
    whole = near.math("floor")
    whole = (near - whole > 0.5).select(whole + 1, whole)
    return y.equals(0).select(x / y, whole.math("copysign", x / y))


def power(x: Scalar, y: Scalar) -> Scalar:
    if x.kind == "u":
        # The op reads its exponent as signed. Powers repeat with a period that divides `cycle`.
        cycle = 2 ** (promotion.bits(x.dtype) - 2)
        y = (y >= 2 * cycle).select(y & (cycle - 1) | cycle, y)
    return x.combine("pow", y)


def whole_power(x: Scalar, exponent: int) -> Any:
    if exponent < 0:
        return 1 / whole_power(x, -exponent)
    if exponent < 2:
        return x if exponent else x.like(1)
    root = whole_power(x, exponent // 2)
    return root * root * x if exponent % 2 else root * root


def hypot(x: Scalar, y: Scalar) -> Any:
    first = abs(x) > abs(y)  # one choice for both, so that derivatives are right at a tie
    large, small = abs(first.select(x, y)), first.select(y, x)
    ratio = large.equals(0).select(small, small / large)
    length = large * (1 + ratio * ratio).math("sqrt")
    return (is_infinite(x) | is_infinite(y)).select(x.like(math.inf), length)


def log_add_exp(x: Scalar, y: Scalar) -> Any:
    first = x > y
    large, small = first.select(x, y), first.select(y, x)
    # Equal infinities have no difference.
    gap = (x.equals(y) & is_infinite(x)).select(x.like(0), small - large)
    return large + gap.math("exp").math("log1p")


def logarithm(x: Scalar, base: int) -> Any:
    if x.kind == "f":
        return x.math(f"log{base}")
    natural = x.math("log")
    return _scale(natural, 1 / math.log(base))


# Complex numbers. The inverse functions use Kahan's products of square roots, which put each
# point of a branch cut on the side that the sign of its zero says.


def _scale(z: Scalar, factor: float) -> Any:
    return (z.real * factor).plus_i(z.imag * factor)


def _swap(z: Scalar) -> Scalar:
    """i times the conjugate, which turns an odd circular function into its hyperbolic twin."""
    return z.imag.plus_i(z.real)


def _roots(z: Scalar) -> tuple[Any, Any]:
    """The square roots of 1 - z and 1 + z."""
    return (1 - z.real).plus_i(-z.imag).math("sqrt"), (1 + z.real).plus_i(z.imag).math("sqrt")


def complex_asin(z: Scalar) -> Any:
    a, b = _roots(z)
    return z.real.math("atan2", (a * b).real).plus_i((a.math("conj") * b).imag.math("asinh"))


def complex_acos(z: Scalar) -> Any:
    a, b = _roots(z)
    return (2 * a.real.math("atan2", b.real)).plus_i((b.math("conj") * a).imag.math("asinh"))


def complex_acosh(z: Scalar) -> Any:
    angle = complex_acos(z)
    return abs(angle.imag).plus_i(angle.real.math("copysign", z.imag))


def complex_asinh(z: Scalar) -> Scalar:
    return _swap(complex_asin(_swap(z)))


def complex_atanh(z: Scalar) -> Any:
    x, y = abs(z.real), z.imag
    real = (4 * x / ((1 - x) * (1 - x) + y * y)).math("log1p") / 4
    imaginary = (2 * y).math("atan2", (1 - x) * (1 + x) - y * y) / 2
    return real.math("copysign", z.real).plus_i(imaginary)


def complex_atan(z: Scalar) -> Scalar:
    return _swap(complex_atanh(_swap(z)))


def complex_sinh(z: Scalar) -> Scalar:
    return _swap(_swap(z).math("sin"))


def complex_cosh(z: Scalar) -> Scalar:
    return _swap(z).math("cos").math("conj")
