"""Products with a dense operand so large that it is gathered a panel of columns at a time."""

import numpy as np
import pytest
import scipy.sparse
from arrays import small

import einloom as el

HEIGHT = 52_000


def matrix(rows=3000, entries=9 * HEIGHT, band=HEIGHT):
    rng = np.random.default_rng(0)
    i = rng.integers(1, rows, entries)
    j = (i * HEIGHT // rows + rng.integers(0, band, entries)) % HEIGHT
    return scipy.sparse.coo_array((small((entries,)), (i, j)), (rows, HEIGHT)).tocsr()


@el.jit
def product(a, x):
    return a @ x


def has_panels(function, *arguments):
    return "memref.alloc" in function.emit("loops", *arguments)


def test_only_a_large_operand_has_panels():
    a = el.Spec((3000, HEIGHT), el.float32, format="csr")
    assert has_panels(product, a, el.Spec((HEIGHT, 256), el.float32))
    assert not has_panels(product, a, el.Spec((HEIGHT, 128), el.float32))


@pytest.mark.parametrize(
    ("columns", "dtype"), [(256, "float32"), (243, "float32"), (125, "float64"), (500, "float16")]
)
def test_widths_and_types(columns, dtype):
    a, x = matrix(), small((HEIGHT, columns), dtype)
    assert has_panels(product, a, x)
    np.testing.assert_array_equal(product(a, x), a @ np.float32(x))


@pytest.mark.parametrize("format", ["csr", "dcsr", "coo", "csc"])
def test_short_rows_and_a_slice(format):
    a, x = matrix(rows=HEIGHT), small((HEIGHT, 300))[::-1, 7:257]
    np.testing.assert_array_equal(product(el.sparse.asarray(a).convert(format), x), a @ x)


def test_what_follows_the_sum_keeps_its_column():
    a, x = matrix(), small((HEIGHT, 250))
    bias, skip = small((250,)), small((250, 3000)).T
    layer = el.jit(lambda a, x, bias, skip: el.maximum(a @ x + bias, 0) + skip)
    assert has_panels(layer, a, x, bias, skip)
    np.testing.assert_array_equal(layer(a, x, bias, skip), np.maximum(a @ x + bias, 0) + skip)
    ramp = el.jit(lambda a, x: a @ x + el.arange(250, dtype=el.float32))
    np.testing.assert_array_equal(ramp(a, x), a @ x + np.arange(250))


def test_dynamic_sizes_and_patterns_on_either_side_of_the_limits():
    specs = el.Spec(("m", "k"), el.float32, format="csr"), el.Spec(("k", "n"), el.float32)
    function = el.compile(product.lower(*specs))["product"]
    wide, narrow = small((HEIGHT, 250)), small((HEIGHT, 20))
    for a in matrix(), matrix(band=500), matrix(entries=50), matrix(entries=0):
        for x in wide, narrow:
            np.testing.assert_array_equal(function(a, x), a @ x)
