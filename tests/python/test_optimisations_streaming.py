"""Results that overflow the last cache are stored past it, where they are aligned."""

import numpy as np
import pytest
import scipy.sparse

import einloom as el

ROWS = 4800


def integers(*shape):
    return np.random.default_rng(shape).integers(-3, 4, shape, np.int8).astype(np.float32)


@el.jit
def scaled(x, y):
    return x * y + 1


@el.jit
def centred(x, y):
    return (x - el.max(x, axis=1, keepdims=True)) * y + el.sum(x, axis=1, keepdims=True)


@pytest.mark.parametrize("columns", [1024, 1001])
def test_rows_at_any_alignment(columns):
    x, y = integers(ROWS, columns), integers(columns)
    np.testing.assert_array_equal(scaled(x, y), x * y + 1)
    expected = (x - x.max(1, keepdims=True)) * y + x.sum(1, keepdims=True)
    np.testing.assert_array_equal(centred(x, y), expected)


def test_a_misaligned_out():
    x = integers(ROWS * 1024)
    memory = np.full(x.nbytes + 2, 7, np.uint8)
    out = memory[1:-1].view(np.float32)
    scaled(x, x, out=out)
    np.testing.assert_array_equal(out, x * x + 1)
    assert memory[0] == memory[-1] == 7


def test_a_dynamic_size_on_either_side_of_the_limit():
    spec = el.Spec(("n",), el.float32)
    function = el.compile(scaled.lower(spec, spec))["scaled"]
    for x in integers(1003), integers(ROWS * 1024 + 3):
        np.testing.assert_array_equal(function(x, x), x * x + 1)


@pytest.mark.parametrize("columns", [1024, 1001])
def test_a_sparse_product(columns):
    a = scipy.sparse.csr_array(np.where(integers(ROWS, 20) > 1, np.float32(2), 0))
    x = integers(20, columns)
    np.testing.assert_array_equal(el.matmul(a, x), a @ x)
