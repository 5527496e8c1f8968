"""Arguments that a function both updates and reads, as decoding does with its caches."""

import numpy as np
import pytest

import einloom as el
from einloom._profile import profile


def put(array, positions, rows):
    updated = el.asarray(array, copy=True) if hasattr(array, "_value") else array.copy()
    updated[positions] = rows
    return updated


def two_layers(a, b, positions, rows):
    a = put(a, positions, rows)
    b = put(b, positions, rows + a[0])
    return a, b, a[1] * b[1]


def old_and_new(a, b, positions, rows):
    new = put(a, positions, rows)
    return new, put(b, positions, rows), new - a


def swap(a, b, positions, rows):
    return put(a, slice(0, 2), b[1:3]), put(b, slice(0, 2), a[1:3]), a[0] + b[0]


def branch(a, b, positions, rows):
    first = put(a, 1, rows[0])
    return first, put(first, 2, b[0]), first[2] + 1


def operands(positions):
    a, b, rows = np.split(np.arange(4.0 * (12 + len(positions))).reshape(-1, 4), [6, 12])
    return a, b, np.array(positions), rows


@pytest.mark.parametrize("function", [two_layers, old_and_new, swap, branch])
@pytest.mark.parametrize("positions", [[1], [1, 4, 0]])
def test_in_place_gives_what_copies_do(function, positions):
    a, b, *rest = operands(positions)
    expected, kernel = function(a, b, *rest), el.jit(function)
    np.testing.assert_equal(kernel(a, b, *rest), expected)
    np.testing.assert_equal((a, b), operands(positions)[:2])
    np.testing.assert_equal(kernel(a, b, *rest, out=(a, b, None)), expected)


@pytest.mark.parametrize("positions", [[1], [1, 4, 0]])
def test_nothing_is_copied_and_a_bad_position_changes_nothing(positions):
    a, b, places, rows = operands(positions)
    kernel = el.jit(two_layers)
    kernels = [row.kernel for row in profile(kernel, a, b, places, rows, out=(a, b, None))]
    assert kernels and not any("6x4" in name for name in kernels)
    before, places[-1] = (a.copy(), b.copy()), 6
    with pytest.raises(IndexError, match="the index 6 is out of range"):
        kernel(a, b, places, -rows, out=(a, b, None))
    np.testing.assert_equal((a, b), before)
