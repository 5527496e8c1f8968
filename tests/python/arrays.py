"""Test data: small integers in every type, so that any order of summation is exact."""

import ctypes
import mmap

import ml_dtypes  # noqa: F401 (teaches NumPy the names of its types)
import numpy as np
import scipy.sparse

SIGNED = ["int8", "int16", "int32", "int64"]
UNSIGNED = ["uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
COMPLEX = ["complex64", "complex128"]
STORAGE = ["int4", "uint4", "float8_e4m3fn", "float8_e5m2"]
COMPUTE = ["bool", *SIGNED, *UNSIGNED, *FLOATS, *COMPLEX]
ALL = [*COMPUTE, *STORAGE]


def small(shape, dtype="float32", rng=None):
    """Integers from -3 to 3, as far as the type has them."""
    rng = rng or np.random.default_rng([*shape, len(dtype)])
    low, high = (0, 2) if dtype == "bool" else (0, 4) if dtype[0] == "u" else (-3, 4)
    values = rng.integers(low, high, shape)
    if dtype in COMPLEX:
        values = values + 1j * rng.integers(low, high, shape)
    return np.array(values).astype(dtype)


def shuffled_band(size, length):
    """A CSR matrix whose rows share many columns, but not with their neighbours."""
    rng = np.random.default_rng(0)
    rows = rng.integers(1, size, size * length)
    columns = (rows + rng.integers(0, 2 * length, rows.size)) % size
    names = rng.permutation(size).astype(np.int32)
    entries = small(rows.shape), (names[rows], names[columns])
    return scipy.sparse.coo_array(entries, (size, size)).tocsr()


def assert_same(actual, expected):
    """Equal in type, shape and every value, where NaN equals NaN."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if actual.dtype.name in [*STORAGE, "bfloat16"]:
        actual, expected = actual.astype("float64"), expected.astype("float64")
    np.testing.assert_array_equal(actual, expected)


def misaligned(array):
    """A copy that starts at an odd address."""
    memory = np.zeros(array.nbytes + 1, "uint8")
    copy = np.ndarray(array.shape, array.dtype, memory, offset=1)
    copy[...] = array
    return copy


def scrambled(array, rng):
    """The same values with the axes in any order in memory, some reversed, some with gaps."""
    order = rng.permutation(array.ndim)
    steps = rng.choice([1, 1, 1, -1, 2, -3], array.ndim)
    padded = [array.shape[d] * abs(steps[d]) + rng.integers(2) for d in order]
    view = np.ones(padded, array.dtype).transpose(np.argsort(order))
    view = view[(..., *(slice(None, None, step) for step in steps))]
    view = view[(..., *(slice(size) for size in array.shape))]
    view[...] = array
    return view


def guarded(array, at_end):
    """A copy that starts or ends at a page which cannot be touched."""
    page, no_access = mmap.PAGESIZE, 0
    room = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), "uint8")
    for offset in (0, page + room):
        address = ctypes.c_void_p(memory.ctypes.data + offset)
        assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), no_access) == 0
    copy = np.ndarray(array.shape, array.dtype, memory, page + at_end * (room - array.nbytes))
    copy[...] = array
    return copy
