"""Functions that make arrays, or move elements without computing any."""

import numpy as np

from tests.python.arrays import STORAGE

from .values import (
    EXACT,
    FUNCTIONS,
    GIVEN,
    MAX_ELEMENTS,
    ROUNDED,
    Value,
    as_value,
    cast,
    function,
    kind,
    promote,
    require,
    widened,
)


def _unary(name, takes_sparse):
    def compute(x, *arguments, **options):
        require(takes_sparse or not x.format)
        require(name not in ("tril", "triu") or x.ndim > 1)
        plain = [each.data if isinstance(each, Value) else each for each in arguments]
        moved = getattr(np, name)(x.data, *plain, **options)
        if isinstance(moved, tuple):
            return [Value(each, x.dtype, x.grade) for each in moved]
        return Value(moved, x.dtype, x.grade, x.format and True)

    FUNCTIONS[name] = compute


for _name in ("permute_dims", "moveaxis", "matrix_transpose", "expand_dims", "broadcast_to"):
    _unary(_name, takes_sparse=True)
for _name in ("take", "tril", "triu"):
    _unary(_name, takes_sparse=True)
for _name in ("reshape", "squeeze", "flip", "roll", "repeat", "tile", "unstack", "take_along_axis"):
    _unary(_name, takes_sparse=False)


def _join(implementation, arrays, axis):
    require(not any(x.format for x in arrays))
    arrays = [widened(x, promote(*arrays)) for x in arrays]
    data = implementation([x.data for x in arrays], axis=axis)
    return Value(data, arrays[0].dtype, max(x.grade for x in arrays))


@function
def concat(arrays, *, axis=0):
    return _join(np.concat, arrays, axis)


@function
def stack(arrays, *, axis=0):
    return _join(np.stack, arrays, axis)


def _each(arrays, moved):
    return [
        Value(data, x.dtype, x.grade, x.format and True)
        for x, data in zip(arrays, moved, strict=True)
    ]


@function
def broadcast_arrays(*arrays):
    return _each(arrays, np.broadcast_arrays(*(x.data for x in arrays)))


@function
def meshgrid(*arrays, indexing):
    require(not any(x.format for x in arrays))
    return _each(arrays, np.meshgrid(*(x.data for x in arrays), indexing=indexing, copy=False))


@function
def pad(x, widths, *, constant_values=0):
    require(not x.format)
    border = widened(as_value(constant_values), x.dtype)
    return Value(np.pad(x.data, widths, constant_values=border.data), x.dtype, x.grade)


@function
def diff(x, *, axis, n, prepend=None):
    require(not x.format and x.dtype not in STORAGE)
    x = x if prepend is None else concat([prepend, x], axis=axis)
    subtract = FUNCTIONS["not_equal" if x.dtype == "bool" else "subtract"]
    before = (slice(None),) * (axis % x.ndim)
    for _ in range(n):
        x = subtract(x[(*before, slice(1, None))], x[(*before, slice(-1))])
    return x


@function
def searchsorted(table, x, *, side):
    dtype = promote(table, x)
    table, x = widened(table, dtype), widened(x, dtype)
    require(kind(dtype) != "c" and dtype not in STORAGE and max(table.grade, x.grade) < ROUNDED)
    require(not (table.format or x.format) and (table.data[1:] >= table.data[:-1]).all())
    return Value(np.searchsorted(table.data, x.data, side), "int64")


@function
def asarray(x, *, dtype=None, copy=None):
    return cast(x, dtype or x.dtype)


@function
def full(shape, value, *, dtype, format=None):
    value = widened(as_value(value), dtype)
    return Value(np.broadcast_to(value.data, shape), dtype, value.grade, format)


@function
def full_like(x, value, *, dtype=None):
    return full(x.shape, value, dtype=dtype or x.dtype)


def _constant(name, value):
    def like(x, *, dtype=None):
        return full(x.shape, value, dtype=dtype or x.dtype, format=x.format and True)

    FUNCTIONS[name] = lambda shape, **options: full(shape, value, **options)
    FUNCTIONS[f"{name}_like"] = like


_constant("zeros", 0)
_constant("empty", 0)
_constant("ones", 1)


@function
def arange(start, stop, step, *, dtype):
    return cast(Value(np.arange(start, stop, step), "int64"), dtype)


@function
def linspace(start, stop, count, *, dtype, endpoint):
    steps = Value(np.linspace(start, stop, count, endpoint), "float64", ROUNDED)
    return cast(steps, dtype)


@function
def eye(rows, columns, *, k, dtype):
    require(rows * columns <= MAX_ELEMENTS)
    return Value(np.eye(rows, columns, k), dtype, GIVEN)


def _plain(key):
    require(not any(isinstance(each, Value) and each.format for each in key))
    return tuple(each.data if isinstance(each, Value) else each for each in key)


def part_of(x, key):
    """NumPy's subscripts."""
    require(not x.format or all(each == slice(None) or type(each) is int for each in key))
    return Value(x.data[_plain(key)], x.dtype, x.grade, x.format and True)


def with_part(x, key, value):
    value, data = as_value(value), x.data.copy()
    require(not x.format)
    value = (widened if value.weak else cast)(value, x.dtype)
    data[_plain(key)] = value.data
    return Value(data, x.dtype, max(x.grade, value.grade, EXACT))
