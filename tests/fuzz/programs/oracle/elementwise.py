"""The elementwise functions, sorted by what they do to a rounding error."""

import functools

import numpy as np
import scipy.special

from tests.python.arrays import STORAGE

from .notation import lifted
from .values import (
    EXACT,
    FUNCTIONS,
    GIVEN,
    MAX_ELEMENTS,
    ROUNDED,
    Value,
    any_sparse,
    as_value,
    cast,
    function,
    is_multiple,
    kind,
    outcome,
    promote,
    real_part,
    require,
    widened,
)


def _by_name(table):
    return {name: kinds for kinds, names in table.items() for name in names.split()}


# Each table gives the kinds of type that its functions take.
SELECTIONS = _by_name(
    {"biufc": "abs conj real imag", "iufc": "negative positive", "biuf": "maximum minimum"}
)
ARITHMETIC = _by_name({"biufc": "add multiply square divide reciprocal", "iufc": "subtract pow"})
STEPS = _by_name(
    {
        "biufc": "round equal not_equal isfinite isinf isnan "
        "logical_and logical_or logical_xor logical_not",
        "biuf": "ceil floor trunc greater greater_equal less less_equal signbit copysign nextafter",
        "iufc": "sign",
        "iuf": "floor_divide remainder",
        "biu": "bitwise_and bitwise_or bitwise_xor bitwise_invert",
        "iu": "bitwise_left_shift bitwise_right_shift",
    }
)
TRANSCENDENTALS = _by_name(
    {
        "biufc": "acos acosh asin asinh atan atanh cos cosh exp expm1 log log1p log2 log10 "
        "sin sinh sqrt tan tanh",
        "biuf": "atan2 erf hypot logaddexp",
    }
)
KINDS = SELECTIONS | ARITHMETIC | STEPS | TRANSCENDENTALS

_SEE_THE_SIGN_OF_ZERO = "divide reciprocal pow floor_divide signbit copysign atan2 nextafter"
_SINGULAR_AT = {
    0: "divide reciprocal pow log log2 log10 sqrt atan2 hypot",
    1: "acos acosh asin atanh log1p",
}


def implementation(name):
    return scipy.special.erf if name == "erf" else getattr(np, name)


def arity(name):
    return getattr(implementation(name), "nin", 1)


def _operand_type(name, operands):
    dtype = promote(*operands)
    require(dtype not in STORAGE and kind(dtype) in KINDS[name])
    if name.startswith("logical"):
        return "bool"
    if kind(dtype) in "fc":
        return dtype
    if name in ("divide", "reciprocal"):
        return "float64"
    is_float = name in TRANSCENDENTALS or name in ("signbit", "copysign", "nextafter")
    return np.result_type(dtype, "float16").name if is_float else dtype


def _is_smooth_at(name, x):
    """Whether the function is far from a pole or a cut, on which the last bit of `x` decides."""
    if x.grade == GIVEN:
        return True
    if kind(x.dtype) == "c" and (name in TRANSCENDENTALS or name == "pow"):
        is_entire = name in ("exp", "expm1", "sin", "cos", "sinh", "cosh")
        return is_entire or (np.minimum(abs(x.data.real), abs(x.data.imag)) > 0.02).all()
    if x.grade == EXACT:
        return name not in _SEE_THE_SIGN_OF_ZERO.split() or x.data.all()
    poles = [at for at, names in _SINGULAR_AT.items() if name in names.split()]
    if name == "tan":
        return (abs(x.data) < 1.5).all()
    return all((abs(abs(x.data) - at) > 0.05).all() for at in poles)


def apply(name, *operands):
    operands = [as_value(x) for x in operands]
    require(np.broadcast(*(x.data for x in operands)).size <= MAX_ELEMENTS)
    dtype, format = _operand_type(name, operands), any_sparse(operands)
    compares = name.startswith(("equal", "not_equal", "less", "greater"))
    if not (compares and all(kind(x.dtype) in "iu" for x in operands)):  # which go by value
        operands = [widened(x, dtype) for x in operands]
    grade = max(x.grade for x in operands)
    require(name not in STEPS or grade < ROUNDED)
    require(all(_is_smooth_at(name, x) for x in operands[name == "divide" :]))
    arrays = [x.data.astype(dtype) if name == "nextafter" else x.read() for x in operands]
    is_whole = kind(dtype) in "biu" and name in ("round", "ceil", "floor", "trunc", "conj")
    data = np.asarray(arrays[0] if is_whole else implementation(name)(*arrays))

    if data.dtype == bool or kind(dtype) in "biu":
        return Value(data, "bool" if data.dtype == bool else dtype, format=format)
    result = real_part(dtype) if name in ("abs", "real", "imag") else dtype
    is_complex_formula = kind(dtype) == "c" and name in ("abs", "sign", "divide", "reciprocal")
    if name in TRANSCENDENTALS or name == "pow" or is_complex_formula:
        return Value(data, result, ROUNDED, format)
    if name in ARITHMETIC or name in ("floor_divide", "remainder"):
        is_exact = grade < ROUNDED and all(is_multiple(x, 2**-8) for x in (data, *arrays))
        require(is_exact or name in ARITHMETIC)
        return outcome(data, result, is_exact, format)
    return Value(data, result, max(grade, EXACT), format)


FUNCTIONS.update({name: lifted(functools.partial(apply, name), name) for name in KINDS})


@function
@lifted
def where(condition, x1, x2):
    condition, x1, x2 = map(as_value, (condition, x1, x2))
    require(np.broadcast(condition.data, x1.data, x2.data).size <= MAX_ELEMENTS)
    dtype, format = promote(x1, x2), any_sparse([condition, x1, x2])
    x1, x2 = widened(x1, dtype), widened(x2, dtype)
    data = np.where(cast(condition, "bool").data, x1.read(), x2.read())
    return Value(data, dtype, max(x1.grade, x2.grade, EXACT), format)


@function
@lifted
def clip(x, min=None, max=None):
    require(kind(x.dtype) in "iuf" and x.dtype not in STORAGE)
    result = x if min is None else apply("maximum", x, min)
    return cast(result if max is None else apply("minimum", result, max), x.dtype)


@function
@lifted
def astype(x, dtype):
    return cast(x, dtype)
