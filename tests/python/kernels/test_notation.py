"""Each rule of index notation, against Python's loops."""

import itertools
import math

import numpy as np
import pytest
from arrays import assert_same, small
from comparisons import run

import einloom as el

# Every array of one letter has this shape, so that an index has one range everywhere.
RANGES = {"i": 5, "j": 9, "k": 3}
ARRAYS = {
    "a": small((5, 3), "int32"),
    "b": small((3, 9), "int32"),
    "c": small((5, 9), "int32"),
    "x": small((20,), "int32"),
    "w": small((3,), "int32"),
    "p": np.array([4, 0, 4, 1, 0], "uint8"),
}


def traced(statement, shape, dtype="int32"):
    def kernel(*arrays):
        names = dict(zip(ARRAYS, arrays, strict=True)) | dict(
            zip("ijk", el.indices(3), strict=True)
        )
        y = el.astype(el.reshape(el.arange(math.prod(shape)), shape), dtype)
        exec(statement, {"el": el, "y": y, **names})
        return y

    return kernel


def looped(statement, shape, indices):
    y = np.arange(math.prod(shape), dtype="int32").reshape(shape)
    for point in itertools.product(*(range(RANGES[index]) for index in indices)):
        exec(statement, {"el": np, "y": y, **ARRAYS, **dict(zip(indices, point, strict=True))})
    return y


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize(
    ("statement", "shape", "indices"),
    [
        ("y[j, i] = c[i, j] * i - j", (9, 5), "ij"),
        ("y[i, j] += a[i, k] * b[k, j] + 1", (5, 9), "ijk"),
        ("y[i] *= a[i, k]", (5,), "ik"),
        ("y[i] = el.minimum(a[i, k], y[i])", (5,), "ik"),
        ("y[j] = el.maximum(y[j], 3 * c[i, j])", (9,), "ij"),
        ("y[i] |= a[i, k] & 6", (5,), "ik"),
        ("y[i] &= a[i, k] + 4", (5,), "ik"),
        ("y[()] += c[i, j] * w[1]", (), "ij"),
        ("y[1] += w[k]", (2,), "k"),
        ("y[i] += x[2 * i + k + 1] * w[k] + x[19 - i] + x[i + 0]", (5,), "ik"),
        ("y[i] += x[i - k + w.shape[0]] * w[k]", (5,), "ik"),
        ("y[j] = w[j // 3] + w[j % 3]", (9,), "j"),
        ("y[i, j] = el.where(i >= j, c[i, j], 0)", (5, 9), "ij"),
        ("y[i, j] = c[p[i], j] + x[p[p[i]] + j]", (5, 9), "ij"),
        ("y[i] += a[p[i], k]", (5,), "ik"),
        ("y[2 * i + 1, 0] = p[i]", (11, 2), "i"),
        ("y[4 - i] = p[i]", (5,), "i"),
        ("y[i, i] += a[i, k]", (5, 5), "ik"),
        ("y[i + k] += a[i, k]", (7,), "ik"),
        ("y[p[i]] += 1", (5,), "i"),
        ("y[p[i]] = i", (5,), "i"),
        ("y[p[i], j] += a[i, k] * b[k, j]", (5, 9), "ijk"),
        ("y[j, p[i]] = el.maximum(y[j, p[i]], 9 * c[i, j])", (9, 5), "ij"),
        ("y[p[i], p[i]] += a[i, k]", (5, 5), "ik"),
    ],
)
def test_statements(statement, shape, indices, dynamic):
    result = run(traced(statement, shape), *ARRAYS.values(), dynamic=dynamic)
    assert_same(result, looped(statement, shape, indices))


def test_right_sides_read_the_old_values():
    result = run(traced("y[i, j] = y[j, i] + y[i, j]", (4, 4)), *ARRAYS.values())
    old = np.arange(16, dtype="int32").reshape(4, 4)
    assert_same(result, old + old.T)
    result = run(traced("y[p[i]] = y[i]", (5,)), *ARRAYS.values())
    assert_same(result, np.array([4, 3, 2, 3, 2], "int32"))


def test_logical_reductions():
    @el.jit
    def reachable(edges):
        i, j, k = el.indices(3)
        paths, full = el.zeros_like(edges), el.ones(edges.shape[:1], dtype=el.bool)
        paths[i, j] |= edges[i, k] & edges[k, j]
        full[i] = el.logical_and(full[i], paths[i, j])
        return paths, full

    edges = small((5, 5), "bool")
    paths, full = reachable(edges)
    assert_same(paths, edges @ edges)
    assert_same(full, paths.all(1))


@pytest.mark.parametrize("scatter", [False, True])
def test_a_narrow_target_is_rounded_once(scatter):
    @el.jit
    def total(x, where):
        (i,) = el.indices(1)
        y = el.zeros(1, dtype=x.dtype)
        y[where[i] if scatter else 0] += x[i]
        return y

    assert total(np.ones(600, "bfloat16"), np.zeros(600, "int32"))[0] == 600


def test_elements_that_are_not_assigned_keep_every_bit():
    @el.jit
    def bump(x, by):
        (i,) = el.indices(1)
        y = el.asarray(x, copy=True)
        y[i + 1] += by[i]
        return y

    x = np.array([2**40 + 1, 1], "int64")
    assert_same(bump(x, np.ones(1, "float32")), np.array([2**40 + 1, 2], "int64"))


def test_scatter_add_is_the_same_on_any_thread_count(threads):
    @el.jit
    def segment_sum(x, segment):
        i, j = el.indices(2)
        y = el.zeros((7, x.shape[1]), dtype=x.dtype)
        y[segment[i], j] += x[i, j]
        return y

    rng = np.random.default_rng(0)
    x, segment = rng.normal(size=(5000, 40)).astype("float32"), rng.integers(0, 7, 5000)
    expected = np.zeros((7, 40), "float32")
    np.add.at(expected, segment, x)
    for count in (1, 4):
        threads(count)
        assert_same(segment_sum(x, segment), expected)


def test_a_long_formula_and_a_captured_array():
    taps = small((1500,), "int32")

    @el.jit
    def smooth(x):
        (i,) = el.indices(1)
        y = el.zeros(3, dtype=x.dtype)
        y[i] = sum(x[i + 1] for _ in taps) + el.asarray(taps)[i + 2]
        return y

    assert_same(smooth(ARRAYS["x"]), 1500 * ARRAYS["x"][1:4] + taps[2:5])


def test_empty_ranges_read_nothing():
    @el.jit
    def shifted(x, w):
        i, k = el.indices(2)
        y = el.ones(2, dtype=x.dtype)
        y[i] += x[i + k + 9] * w[k]
        return y

    for dynamic in (False, True):
        result = run(shifted.__wrapped__, small((3,)), small((0,)), dynamic=dynamic)
        assert_same(result, np.ones(2, "float32"))


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize(
    ("statement", "error", "message"),
    [
        ("y[i] = w[i]", ValueError, "index 0 of indices.3. ranges over 5, but also over the 3"),
        ("y[i] = x[i + 16]", IndexError, "from 16 to 20"),
        ("y[i] = x[i - 1]", IndexError, "from -1 to 3"),
        ("y[i] = a[i, -1]", IndexError, "from -1 to -1"),
        ("y[i] = w[p[i]]", IndexError, "4 is out of range"),
        ("y[i] = x[el.astype(p[i], el.int8) - 1]", IndexError, "-1 is out of range"),
        ("y[p[i] + 1] += 1", IndexError, "5 is out of range"),
        ("y[p[i] + 1] += a[i, k]", IndexError, "5 is out of range"),
    ],
)
def test_errors_of_sizes_and_subscripts(statement, error, message, dynamic):
    with pytest.raises(error, match=message):
        run(traced(statement, (5,)), *ARRAYS.values(), dynamic=dynamic)


@pytest.mark.parametrize(
    ("statement", "error", "message"),
    [
        ("y[i] += x[i + k]", ValueError, "index 2 of indices.3. has no range"),
        ("y[i] = a[i, k]", ValueError, "the target lacks index 2"),
        ("y[i] -= a[i, k]", ValueError, "only `t \\+= e`"),
        ("y[i] ^= a[i, k]", ValueError, "only `t \\+= e`"),
        ("y[i] += y[i] * a[i, k]", ValueError, "does not read t"),
        ("y[i] = y[4 - i] + a[i, k]", ValueError, "only `t \\+= e`"),
        ("y[p[i]] -= 1", ValueError, "may repeat"),
        ("p[i] = 0", ValueError, "cannot assign to an argument"),
        ("p[0] = 0", ValueError, "cannot assign to an argument"),
        ("y[1:][i] = 0", ValueError, "cannot assign to a view"),
        ("y[i] = x[i * i]", ValueError, "not affine"),
        ("y[i] = x[i / 2]", TypeError, "must be an integer"),
        ("y[i] = a[i]", IndexError, "each of the 2 axes"),
        ("y[i] = a[i, :]", IndexError, "no slices"),
        ("y[i] = p[i] + w", ValueError, "must be one element"),
        ("y[i] = el.sum(p[i])", TypeError, "an element in index notation"),
        ("y[i] = p[i] * 1j", TypeError, "imaginary part"),
        ("y[i] = 1 if i < 2 else 0", TypeError, "cannot branch"),
    ],
)
def test_refusals(statement, error, message):
    with pytest.raises(error, match=message):
        run(traced(statement, (5,)), *ARRAYS.values())
