"""Arrays that know how far a correct implementation may be from them.

Floats are held in 64 bits. While no step could have rounded, a value is exact, and a kernel has to
match it. After that it is `ROUNDED`. Under `noise`, each use of such a value moves it by a rounding
error, so the spread of a few runs says how much a result may differ, cancellation included.
"""

import contextlib
import functools
import math

import ml_dtypes
import numpy as np

from tests.python.arrays import STORAGE

# How well a value is known: to the bit, but for the signs of its zeros, or to a rounding error.
GIVEN, EXACT, ROUNDED = range(3)

MAX_ELEMENTS = 300_000
MAX_ROUNDED = 10_000  # so far below the largest float16 that no rounding decides an overflow

FUNCTIONS = {}
_noise = []


class Unfit(Exception):
    """The program is not valid, has no one right result, or is too large."""


def require(condition):
    if not condition:
        raise Unfit


def require_modest(sizes, limit=MAX_ELEMENTS):
    """A size of 0 is no excuse for the others, since a reduction may take it away."""
    require(math.prod(max(size, 1) for size in sizes) <= limit)


def function(definition):
    """Publishes a function. A trailing underscore keeps its name apart from Python's own."""
    FUNCTIONS[definition.__name__.rstrip("_")] = definition
    return definition


@functools.cache
def kind(dtype):
    """One of "biufc"."""
    return "f" if "float" in dtype else dtype[0]


def accumulator(dtype):
    return "float32" if kind(dtype) == "f" and dtype != "float64" else dtype


def real_part(dtype):
    return {"complex64": "float32", "complex128": "float64"}.get(dtype, dtype)


def held_as(dtype):
    return {"f": "float64", "c": "complex128"}.get(kind(dtype), dtype.replace("t4", "t8"))


def rounding_error(dtype):
    """A narrow float is rounded once from `float32`. Wider ones gather a few ULP in each step."""
    info = ml_dtypes.finfo(real_part(dtype))
    return float(info.eps) * (1 if info.bits < 32 else 16)


@contextlib.contextmanager
def noise(seed):
    _noise.append(np.random.default_rng(seed))
    try:
        yield
    finally:
        _noise.pop()


def disturbed(data, amount):
    """Under `noise`, moves each element by half of `amount` or more, and at most by all of it."""
    if not _noise:
        return data
    step = _noise[-1].random(data.shape) - 0.5
    step += np.copysign(0.5, step)
    if data.dtype.kind == "c":
        step = np.exp(2j * np.pi * step)
    return np.where(np.isfinite(amount), data + step * amount, data)


def _operators(name):
    return (lambda *x: FUNCTIONS[name](*x)), (lambda a, b: FUNCTIONS[name](b, a))


class Operand:
    __add__, __radd__ = _operators("add")
    __sub__, __rsub__ = _operators("subtract")
    __mul__, __rmul__ = _operators("multiply")
    __truediv__, __rtruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__ = _operators("floor_divide")
    __mod__, __rmod__ = _operators("remainder")
    __matmul__, __rmatmul__ = _operators("matmul")


class Value(Operand):
    """`format` is None if it is dense, and True if it is for the tracer to choose."""

    def __init__(self, data, dtype, grade=EXACT, format=None, weak=False):
        require_modest(np.shape(data))
        self.data = np.asarray(data).astype(held_as(dtype), copy=False)
        self.dtype, self.format, self.weak = dtype, format, weak
        self.shape, self.ndim, self.size = self.data.shape, self.data.ndim, self.data.size
        self.grade = grade if kind(dtype) in "fc" else GIVEN
        if format or kind(dtype) == "c":
            require(self.is_finite())
        if isinstance(format, tuple) and isinstance(format[0], int):  # a block
            require(not np.remainder(self.shape, format).any())
        if self.grade == ROUNDED:
            size = abs(self.data)
            require(dtype not in STORAGE and not (size[size < np.inf] > MAX_ROUNDED).any())

    def is_finite(self):
        return np.isfinite(self.data).all()

    def read(self):
        if self.grade < ROUNDED or not _noise:
            return self.data
        least = float(ml_dtypes.finfo(real_part(self.dtype)).smallest_subnormal)
        error = abs(self.data) * rounding_error(self.dtype) + least * (self.data != 0)
        return disturbed(self.data, error)

    def __getitem__(self, key):
        return FUNCTIONS["get_item"](self, key if isinstance(key, tuple) else (key,))

    def __setitem__(self, key, value):
        changed = FUNCTIONS["set_item"](self, key if isinstance(key, tuple) else (key,), value)
        vars(self).update(vars(changed))

    def convert(self, format):
        return Value(self.data, self.dtype, max(self.grade, EXACT), format)

    def to_dense(self):
        return self.convert(None)

    # These two serve only for functions that keep zeros.
    values = property(to_dense)

    def with_values(self, values):
        require(self.format not in (None, True))
        return values.convert(self.format)


def as_value(x):
    if isinstance(x, Value):
        return x
    return Value(x, np.asarray(x).dtype.name, GIVEN, weak=True)


def promote(*values):
    strong = {x.dtype for x in values if not x.weak}
    floats = {name for name in strong if kind(name) == "f" and name not in STORAGE}
    require(strong and (floats or len(strong) == 1 or strong.isdisjoint(STORAGE)))
    if floats:
        strong = floats | {name for name in strong if kind(name) == "c"}
    if len(strong) > 1:
        strong = {np.result_type(*(name.replace("bfloat16", "float32") for name in strong)).name}
    (result,) = strong
    for number in (x for x in values if x.weak):
        order = ["b", "iu", "f", "c"]
        mine, its = (
            next(n for n in range(4) if kind(t) in order[n]) for t in (result, number.dtype)
        )
        if its > mine:
            require(result not in STORAGE)
            result = "complex64" if accumulator(result) == "float32" else number.dtype
    return result


def fits(data, dtype):
    return np.array_equal(data.astype(dtype).astype(data.dtype), data, equal_nan=True)


def is_multiple(data, unit):
    """Whether the finite elements are multiples of `unit`, and small enough to tell."""
    scaled = data[np.isfinite(data)] / unit
    return ((scaled == np.round(scaled)) & (abs(scaled) < 2**48)).all()


def _to_integer(data, dtype):
    """Truncates and saturates."""
    info, data = ml_dtypes.iinfo(dtype), np.trunc(np.nan_to_num(data))
    within = np.where((data > info.min) & (data < float(info.max)), data, 0).astype(held_as(dtype))
    low, high = (np.array(end, held_as(dtype)) for end in (info.min, info.max))
    return np.where(data <= info.min, low, np.where(data >= float(info.max), high, within))


def cast(x, dtype):
    """An explicit cast, which has to round."""
    source, target, format = kind(x.dtype), kind(dtype), x.format and True
    require(source != "c" or target in "cb")
    if target in "biu":
        require(x.grade < ROUNDED)
        if target == "b":
            return Value(x.data != 0, dtype, format=format)
        data = _to_integer(x.data, dtype) if source == "f" else x.data.astype(held_as(dtype))
        return Value(data.astype(dtype), dtype, format=format)
    if x.grade == ROUNDED:
        return Value(x.read(), dtype, ROUNDED, format)
    if accumulator(dtype) != dtype:  # ml_dtypes goes by way of float32, and might round twice
        require(fits(x.data, "float32"))
    return Value(x.data.astype(dtype), dtype, x.grade, format)


def widened(x, dtype):
    """The cast of an operand, across which a kernel may keep more digits."""
    if x.dtype == dtype:
        return x
    result = cast(x, dtype)
    if x.weak:
        require(result.data == x.data)
    elif kind(dtype) in "fc" and not np.array_equal(result.data, x.data, equal_nan=True):
        return Value(x.read(), dtype, ROUNDED, result.format)
    return result


def outcome(data, dtype, is_exact, format=None):
    """The result of arithmetic, which is exact only if its type also holds it."""
    data = np.asarray(data)
    is_exact = kind(dtype) in "biu" or (is_exact and fits(data, dtype))
    return Value(data, dtype, EXACT if is_exact else ROUNDED, format)


def any_sparse(values):
    """An unstored zero, unlike a stored one, annuls NaN and infinity. So the two never meet."""
    if not any(x.format for x in values):
        return None
    require(all(x.is_finite() for x in values))
    return True
