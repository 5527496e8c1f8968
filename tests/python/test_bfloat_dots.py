"""The dot instruction for bfloat16 flushes subnormal numbers, and no result may show it."""

import ml_dtypes
import numpy as np
import pytest
from arrays import assert_same, small

import einloom as el


@pytest.fixture(autouse=True)
def with_dots(configure):
    configure(tiles="x86-64-v4-amd")


def product(a, b):
    with np.errstate(invalid="ignore"):
        return (a.astype("float64") @ b.astype("float64")).astype("float32")


def ways(a, b):
    """The product with either operand packed along either axis, and with constant columns."""
    for x, y in (a, b), (np.asfortranarray(a), np.asfortranarray(b)):
        yield el.matmul(x, y, out_dtype="float32")
    yield el.jit(lambda x: el.matmul(x, b, out_dtype="float32"))(a)


@pytest.mark.parametrize("right", ["bfloat16", "int8", "uint8", "float8_e5m2"])
def test_factors_that_fit(right):
    a, b = small((67, 1301), "bfloat16"), small((1301, 331), right)
    if "int" in right:
        b = np.random.default_rng(0).integers(0, 256, b.shape).astype(right)
    for result in ways(a, b):
        assert_same(result, product(a, b))


@pytest.mark.parametrize(
    ("left", "right"),
    [(-130, 100), (100, -130), (-70, -70), (-56, -56), (-57, -80), (-20, -120), (-120, -20)],
)
def test_tiny_factors_and_sums_are_kept(left, right):
    a, b = small((67, 1301), "float64"), small((1301, 331), "float64")
    a, b = (np.ldexp(x, n).astype(ml_dtypes.bfloat16) for x, n in ((a, left), (b, right)))
    expected = product(a, b)
    assert np.count_nonzero(expected) > expected.size / 2
    for result in ways(a, b):
        assert_same(result, expected)


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -2)], ids=["all", "reversed"])
@pytest.mark.parametrize("pitch", [1312, 1313, 1320])
def test_rows_that_need_no_packing(rows, pitch):
    a, b = small((2, 131, pitch), "bfloat16")[:, rows, :1312], small((2, 1312, 131), "bfloat16")
    a[1, -1] = 0
    a[1, -1, -1] = 2.0**-130
    assert_same(el.matmul(a, b, out_dtype="float32"), product(a, b))


def test_one_subnormal_factor_anywhere():
    rng = np.random.default_rng(0)
    for trial in range(60):
        m, n, k = rng.integers([20, 20, 1], [80, 400, 1400])
        i, j, p = (size - 1 if rng.random() < 0.4 else rng.integers(size) for size in (m, n, k))
        a, b = np.zeros((m, k), ml_dtypes.bfloat16), np.zeros((k, n), ml_dtypes.bfloat16)
        a[i, p], b[p, j] = np.roll([-(2.0**-130), 2.0**40], trial)
        assert_same(el.matmul(a, b, out_dtype="float32"), product(a, b))


def test_infinity_and_nan_at_the_end_of_an_odd_depth():
    a, b = small((67, 1301), "bfloat16"), small((1301, 331), "bfloat16")
    a[3, -1], b[-1, 70], a[40, 5] = np.inf, -np.inf, np.nan
    for result in ways(a, b):
        assert_same(result, product(a, b))


def test_same_bits_on_any_number_of_threads(threads):
    rng = np.random.default_rng(0)
    a, b = (rng.standard_normal(s).astype(ml_dtypes.bfloat16) for s in [(301, 703), (703, 557)])
    a[100, 5] = b[600, 300] = 2.0**-100
    results = set()
    for count in 1, 2, 7:
        threads(count)
        results.add(el.matmul(a, b, out_dtype="float32").tobytes())
    assert len(results) == 1
