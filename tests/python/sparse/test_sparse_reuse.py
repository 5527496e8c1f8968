"""A pattern that is used often gets faster, and its products keep every bit."""

import numpy as np
import pytest
from arrays import shuffled_band

import einloom as el

# On two threads, rows of 256 bytes repay a walk after 64 calls.
CALLS = 70


@pytest.fixture(autouse=True)
def two_threads(threads):
    threads(2)


def normal(*shape, dtype="float32"):
    return np.random.default_rng(shape).standard_normal(shape, np.float32).astype(dtype)


def check(function, a, *dense, expected, calls=CALLS):
    first = function(a, *dense)
    np.testing.assert_allclose(first, expected, rtol=1e-3, atol=1e-3)
    for _ in range(calls):
        last = function(a, *dense)
    assert last.tobytes() == first.tobytes()


@el.jit
def product(a, x):
    return a @ x


@pytest.mark.parametrize("length", [3, 9, 50])
@pytest.mark.parametrize(
    ("columns", "dtype"), [(64, "float32"), (333, "float32"), (40, "float64"), (64, "complex64")]
)
def test_short_and_long_rows_of_any_width(length, columns, dtype):
    a, x = shuffled_band(5003, length), normal(5003, columns, dtype=dtype)
    check(product, el.sparse.asarray(a), x, expected=a @ x)


@pytest.mark.parametrize("format", ["csr", "csc", "dcsr", "coo"])
def test_a_matrix_and_its_transpose(format):
    a, x = shuffled_band(5003, 9), normal(5003, 64)
    both = el.jit(lambda a, x: el.einsum("ji,jk->ik", a, a @ x))
    check(both, el.sparse.asarray(a).convert(format), x, expected=a.T @ (a @ x))


def test_what_follows_the_sum_keeps_its_row():
    a, x, scale = shuffled_band(5003, 9), normal(5003, 64), normal(5003, 1)
    layer = el.jit(lambda a, x, scale: el.maximum(a @ x * scale, 0) + x)
    check(layer, el.sparse.asarray(a), x, scale, expected=np.maximum(a @ x * scale, 0) + x)


def test_one_function_for_every_size():
    specs = el.Spec(("m", "k"), el.float32, format="csr"), el.Spec(("k", "n"), el.float32)
    function, a = el.compile(product.lower(*specs))["product"], shuffled_band(5003, 9)
    stored = el.sparse.asarray(a)
    for columns in 64, 3, 48, 63, 128, 200, 256:
        x = normal(5003, columns)
        check(function, stored, x, expected=a @ x)


def test_a_walk_that_replaces_panels():
    a, x = shuffled_band(13_000, 50), normal(13_000, 1024)
    check(product, el.sparse.asarray(a), x, expected=a @ x, calls=5)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("size", [17, 20_003])
def test_the_ends_of_short_rows(size, dtype, configure):
    configure(tiles="x86-64-v4-amd")
    a, x = shuffled_band(size, 2).tolil(), normal(size, dtype=dtype)
    a[size // 2, ::5] = 1
    check(product, el.sparse.asarray(a.tocsr()), x, expected=a @ x, calls=6)
