"""Reductions and contractions, whose terms a kernel may take in any order."""

import math
import string

import numpy as np

from tests.python.arrays import STORAGE

from .values import (
    EXACT,
    FUNCTIONS,
    MAX_ROUNDED,
    ROUNDED,
    Value,
    accumulator,
    any_sparse,
    as_value,
    cast,
    disturbed,
    function,
    is_multiple,
    kind,
    outcome,
    promote,
    real_part,
    require,
    require_modest,
    rounding_error,
    widened,
)

MAX_PRODUCTS = 20_000_000


def total(compute, operands, dtype, format=None):
    """`compute` adds and multiplies. It is exact if the same of the magnitudes would be."""
    wide = accumulator(dtype)
    require(dtype not in STORAGE)
    any_sparse(operands)
    operands = [widened(x, wide) for x in operands]
    if kind(dtype) in "biu":
        data = compute(*(x.data.astype("float64" if dtype == "bool" else dtype) for x in operands))
        return Value(data, dtype, format=format)
    data = np.asarray(compute(*(x.read() for x in operands)))
    bound = np.asarray(compute(*(np.where(np.isfinite(x.data), abs(x.data), 0) for x in operands)))
    is_exact = all(x.grade < ROUNDED and is_multiple(x.data, 1) for x in operands)
    if is_exact and (bound < 2**22).all():
        return outcome(data, dtype, True, format)
    require((bound < 2**60).all())
    # The errors of a long sum can all have one sign.
    length = 1 + max(x.size for x in operands) / max(data.size, 1) / 200
    return Value(disturbed(data, bound * rounding_error(wide) * length), dtype, ROUNDED, format)


def require_small_products(x, axis):
    """In no order may a product overflow, for a later zero would not undo that."""
    if kind(x.dtype) in "fc":
        require((np.prod(np.fmax(abs(x.data), 1), axis) < MAX_ROUNDED).all())


def _total(name, implementation):
    def compute(x, *, axis=None, dtype=None, **options):
        require(dtype or x.dtype not in STORAGE)
        require(not x.format or not name.startswith("cumulative"))
        dtype = dtype or {"b": "int64", "i": "int64", "u": "uint64"}.get(kind(x.dtype), x.dtype)
        if name.endswith("prod"):
            require_small_products(cast(x, accumulator(dtype)), axis)
        require(dtype != "bool")
        return total(lambda a: implementation(a, axis=axis, dtype=a.dtype, **options), [x], dtype)

    FUNCTIONS[name] = compute


def _selection(name, dtype=None):
    """A reduction that does no arithmetic. With a `dtype`, it is a step function."""

    def compute(x, **options):
        require(x.dtype not in STORAGE and (kind(x.dtype) != "c" or name[-3:] not in "max min"))
        require(not dtype or x.grade < ROUNDED)
        require(not (x.format and name.startswith("arg") and options.get("axis") is None))
        return Value(getattr(np, name)(x.read(), **options), dtype or x.dtype, max(x.grade, EXACT))

    FUNCTIONS[name] = compute


for _name in ("sum", "prod", "cumulative_sum", "cumulative_prod"):
    _total(_name, getattr(np, _name))
for _name in ("max", "min"):
    _selection(_name)
    _selection("arg" + _name, "int64")
_selection("all", "bool")
_selection("any", "bool")
_selection("count_nonzero", "int64")


def _as_floats(x):
    """`x` in the type that is computed in, and the type of the result."""
    require(x.dtype not in STORAGE)
    dtype = x.dtype if kind(x.dtype) in "fc" else "float64"
    return widened(x, accumulator(dtype)), dtype


def _average(x, axis, keepdims, correction=0):
    count = np.sum(np.broadcast_to(1, x.shape), axis).max(initial=0)
    return FUNCTIONS["sum"](x, axis=axis, keepdims=keepdims) / max(int(count) - correction, 0)


@function
def mean(x, *, axis=None, keepdims=False):
    x, dtype = _as_floats(x)
    return widened(_average(x, axis, keepdims), dtype)


def _variance(x, axis=None, correction=0, keepdims=False):
    x, dtype = _as_floats(x)
    distances = FUNCTIONS["abs"](x - _average(x, axis, True))
    return _average(distances * distances, axis, keepdims, correction), real_part(dtype)


@function
def var(x, **options):
    return widened(*_variance(x, **options))


@function
def std(x, **options):
    variance, dtype = _variance(x, **options)
    return widened(FUNCTIONS["sqrt"](variance), dtype)


@function
def softmax(x, axis=-1):
    x, dtype = _as_floats(x)
    weights = FUNCTIONS["exp"](x - FUNCTIONS["max"](x, axis=axis, keepdims=True))
    return widened(weights / FUNCTIONS["sum"](weights, axis=axis, keepdims=True), dtype)


def contract(compute, operands, loops, dtype=None, format=None):
    operands = [as_value(x) for x in operands]
    require_modest(loops, MAX_PRODUCTS)
    # A sum may be taken before a product, and `inf * (1 - 2)` is not `inf - 2 * inf`.
    require(all(x.is_finite() or (all(loops) and not np.isinf(x.data).any()) for x in operands))
    return total(compute, operands, dtype or promote(*operands), format)


def _loops_of(spec, operands):
    sizes = {}
    for term, x in zip(spec.split("->")[0].split(","), operands, strict=True):
        before, _, after = term.partition("...")
        labels = [*before, *range(len(before + after) - x.ndim, 0), *after]
        for label, size in zip(labels, x.shape, strict=True):
            sizes[label] = size if sizes.get(label, 1) == 1 else sizes[label]
    return list(sizes.values())


@function
def einsum(spec, *operands, out_dtype=None, out_format=None):
    loops = _loops_of(spec, map(as_value, operands))

    def compute(*arrays):
        return np.einsum(spec, *arrays, optimize=math.prod(loops) > 10_000)

    return contract(compute, operands, loops, out_dtype, out_format)


@function
def matmul(a, b, *, out_dtype=None):
    rows, columns = "m" * (a.ndim > 1), "n" * (b.ndim > 1)
    require(a.ndim and b.ndim and a.shape[-1] == b.shape[-1 - len(columns)])
    return einsum(f"...{rows}k,...k{columns}->...{rows}{columns}", a, b, out_dtype=out_dtype)


@function
def tensordot(a, b, *, axes):
    left, right = list(string.ascii_lowercase[: a.ndim]), list(string.ascii_uppercase[: b.ndim])
    for i, j in zip(*axes, strict=True):
        require(a.shape[i] == b.shape[j])
        right[j] = left[i]
    kept = [label for label in left + right if (label in left) != (label in right)]
    return einsum("{},{}->{}".format(*map("".join, (left, right, kept))), a, b)


@function
def vecdot(a, b, *, axis=-1):
    a, b = (FUNCTIONS["moveaxis"](x, axis, -1) for x in (a, b))
    require(a.shape[-1] == b.shape[-1])
    return einsum("...k,...k->...", FUNCTIONS["conj"](a) if kind(a.dtype) == "c" else a, b)
