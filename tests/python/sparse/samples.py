"""Sparse test data: small integers, so that any order of summation is exact."""

import numpy as np
from arrays import assert_same, small

import einloom as el
from einloom._sparse import formats

MATRIX_FORMATS = [
    "csr",
    "csc",
    "coo",
    "dcsr",
    ("compressed", "dense"),
    ("dense", "dense"),
    el.sparse.bsr(2, 3),
    el.sparse.bsr(1, 2),
]
TENSOR_FORMATS = [
    "coo",
    "csf",
    ("dense", "compressed", "compressed"),
    ("compressed", "dense", "compressed"),
    ("dense", "compressed", "dense"),
]
FORMATS = {1: ["coo", ("dense",)], 2: MATRIX_FORMATS, 3: TENSOR_FORMATS}
DENSITIES = ["some", "empty", "empty rows", "one full row", "full"]


def thinned(shape, dtype="float32", density="some", rng=None):
    """A dense array that is mostly zero."""
    rng = rng or np.random.default_rng(shape)
    x = small(shape, dtype, rng)
    x[rng.random(shape) >= {"empty": 0, "one full row": 0.02, "full": 1}.get(density, 0.3)] = 0
    if density == "empty rows":
        x[rng.random(shape[0]) < 0.7] = 0
    if density == "one full row":
        x[rng.integers(shape[0])] = 1
    return x


def sparse(x, format="csr", index_bits=32):
    """The tensor that stores the nonzero elements of `x`."""
    x = np.asarray(x)
    wanted = formats.parse(format, x.shape, "format", index_bits)
    return el.sparse.from_coo(np.argwhere(x != 0), x[x != 0], x.shape, wanted)


def assert_sparse(actual, expected, format):
    assert isinstance(actual, el.sparse.Tensor)
    assert actual.format == format
    assert_same(actual.to_dense(), expected)


def entries(tensor):
    return [tuple(row) for row in tensor.to_coo()[0].tolist()]
