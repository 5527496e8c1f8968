"""The functions that are not elementwise, and subscripts, against NumPy."""

import inspect
import itertools

import numpy as np
import pytest
import scipy.special
from arrays import ALL, COMPUTE, assert_same, small
from comparisons import assert_close, check_cases, run

import einloom as el

both = pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])


def counting(*shape):
    return np.arange(np.prod(shape), dtype="int32").reshape(shape)


@both
def test_reductions(dynamic):
    cases = [
        f"xp.{name}(a, axis={axis}, keepdims={axis in (1, None)})"
        for name in ("sum", "max", "min", "all", "any", "count_nonzero")
        for axis in (None, 1, (0, -1), ())
    ]
    cases += [f"xp.arg{name}(a, axis={axis})" for name in ("max", "min") for axis in (None, 0, -1)]
    cases += ["xp.argmax(a, keepdims=True)", "xp.prod(a, axis=0)", "xp.sum(a, dtype='int8')"]
    check_cases(cases, small((3, 5, 19)), dynamic=dynamic)


@pytest.mark.parametrize("dtype", COMPUTE)
def test_reductions_of_each_type(dtype):
    names = ["sum", "prod", "any", "all", "count_nonzero", "cumulative_sum", "cumulative_prod"]
    names += [] if "complex" in dtype else ["max", "min", "argmax", "argmin"]
    check_cases([f"xp.{name}(a, axis=1)" for name in names], small((19, 4), dtype))


@both
def test_moments(dynamic):
    cases = ["xp.mean(a)", "xp.mean(b, axis=0)", "xp.var(a, axis=1, correction=1)", "xp.std(b)"]
    cases += ["xp.std(a, axis=0, keepdims=True)", "xp.mean(c, axis=1)", "xp.var(c)"]
    arrays = small((5, 33)), small((4, 3), "int8"), small((2, 3), "complex64")
    check_cases(cases, *arrays, dynamic=dynamic, compare=assert_close)


def test_a_large_mean_does_not_hide_the_variance():
    assert el.var(np.array([1, 2, 3, 6], "float32") + 2**20) == 3.5


def test_narrow_floats_accumulate_in_float32():
    ones = np.ones(600, "bfloat16")
    assert (el.sum(ones), el.mean(ones), el.cumulative_sum(ones)[-1]) == (600, 1, 600)


def test_nan_and_infinity_in_reductions():
    x = np.array([[1, np.nan, 3, np.nan], [-np.inf] * 4, [2, np.inf, np.inf, 0]], "float32")
    check_cases([f"xp.{name}(a, axis=1)" for name in ("max", "min", "argmax", "argmin", "sum")], x)


@both
def test_empty_arrays(dynamic):
    cases = ["xp.sum(a, axis=0)", "xp.prod(a)", "xp.all(a)", "xp.max(a, axis=1)", "a + 1", "a.T"]
    cases += ["xp.pad(a, 1)", "xp.concat([a, b])", "xp.reshape(a, (-1, 1))", "xp.flip(a)"]
    cases += ["xp.roll(a, 1, axis=0)", "xp.cumulative_sum(a, axis=0, include_initial=True)"]
    cases += ["a.T @ a", "a[1:]", "xp.searchsorted(a[:, 0], b)", "xp.tile(a, (2, 2))"]
    check_cases(cases, small((0, 3)), small((2, 3)), dynamic=dynamic)


@pytest.mark.parametrize("axis", [-1, 0, (0, 2)])
def test_softmax(axis):
    x = np.random.default_rng(0).normal(size=(3, 5, 37)).astype("float32") + 1000
    x[0, 0, 0] = -np.inf
    assert_close(el.softmax(x, axis), scipy.special.softmax(x, axis))


@pytest.mark.parametrize("axis", [0, 1])
def test_special_values_fill_their_row_of_a_softmax(axis):
    x = small((70, 70))
    x[1, 1], x[2, 2], x[3], x[:, 3], x[69, 69] = np.nan, np.inf, -np.inf, -np.inf, np.nan
    with np.errstate(invalid="ignore"):
        expected = scipy.special.softmax(x, axis)
    np.testing.assert_allclose(el.softmax(x, axis), expected, rtol=1e-5)


@both
def test_scans_and_differences(dynamic):
    cases = ["xp.cumulative_sum(a, axis=0)", "xp.cumulative_prod(a, axis=1, include_initial=True)"]
    cases += ["xp.cumulative_sum(a[0], dtype='float64')", "xp.diff(a)", "xp.diff(a > 0)"]
    cases += ["xp.diff(a, axis=0, n=2, prepend=a[:1], append=a)", "xp.diff(a, n=9)"]
    cases += ["xp.diff(a, prepend=np.float32(7))", "xp.diff(a, n=0)"]
    check_cases(cases, small((4, 6)), dynamic=dynamic)


@both
def test_manipulation(dynamic):
    cases = """
        xp.broadcast_to(b, (2, *a.shape))
        xp.broadcast_arrays(a, b)[1]
        xp.concat([a, a[:, :1], a], axis=1)
        xp.concat((a, b), axis=None)
        xp.concat([xp.astype(b, 'int8'), b])
        xp.stack([a, a + 1], axis=-1)
        xp.stack([a[0, 0, 0], a[1, 1, 1]])
        xp.unstack(xp.stack([a, -a], axis=1), axis=1)[1]
        xp.expand_dims(a, axis=-1)
        xp.squeeze(b, axis=1)
        xp.flip(a)
        xp.flip(a, axis=1)
        xp.moveaxis(a, (0, 1), (-1, 0))
        xp.permute_dims(a, (2, 0, 1))
        xp.matrix_transpose(a)
        a.T
        a.mT
        xp.repeat(a, 2, axis=1)
        xp.repeat(b, 3)
        xp.roll(a, 5)
        xp.roll(a, (1, -7), axis=(0, 2))
        xp.tile(a, (2,))
        xp.tile(b, (2, 1, 3))
        xp.pad(a, 1)
        xp.pad(a, (0, 2), constant_values=7)
        xp.pad(b, ((1, 0), (2, a.shape[0])))
        xp.tril(a)
        xp.triu(a, k=-1)
        xp.meshgrid(a[0, 0], b[:, 0])[0]
        xp.meshgrid(a[0, 0], b[:, 0], indexing='ij')[1]
    """
    lines = [line.strip() for line in cases.strip().splitlines()]
    check_cases(lines, counting(2, 3, 4), counting(3, 1), dynamic=dynamic)


@both
def test_reshape(dynamic):
    shapes = [-1, (6, 4), (2, 12), (4, 6), (2, 3, 2, 2), (1, 24, 1), (3, -1, 2), (2, 1, 3, 1, 4)]
    cases = [f"xp.reshape(a, {shape})" for shape in shapes]
    cases += ["xp.reshape(a, (a.shape[0], -1))", "xp.reshape(a, (*a.shape[:3], 2, -1))"]
    cases += ["xp.reshape(a[:1, :, :1, :1], ())", "xp.reshape(a[0, 0, 0, 0], (1, 1))"]
    cases += ["xp.reshape(a.T, (-1, 2)) + 1"]
    check_cases(cases, counting(2, 1, 3, 4), dynamic=dynamic)


@pytest.mark.parametrize("dtype", ALL)
def test_moving_elements_of_each_type(dtype):
    cases = ["a.T", "xp.concat([a, a])", "a[::-1, 1:]", "xp.pad(a, 1)", "a[[2, 0]]", "xp.tril(a)"]
    check_cases([*cases, "xp.ones_like(a)"], small((3, 5), dtype))


@both
def test_creation(dynamic):
    cases = ["xp.zeros(a.shape)", "xp.ones((2, a.shape[1]), dtype='int8')", "xp.full(3, True)"]
    cases += ["xp.full((), 2)", "xp.full((2,), a[0, 0])", "xp.full_like(a, 2.5)", "xp.eye(3)"]
    cases += ["xp.zeros_like(a, dtype='bool')", "xp.empty_like(a) * 0 != 1", "xp.empty((0, 2))"]
    cases += ["xp.eye(*a.shape, k=1, dtype='int32')", "xp.arange(a.shape[1])", "xp.arange(3, 0)"]
    cases += ["xp.arange(a.size, 1, -3)", "xp.arange(0.5, 3, 0.25)", "xp.linspace(0, 1, 5)"]
    cases += ["xp.linspace(2, 4, a.shape[1], endpoint=False)", "xp.linspace(3, 4, 1)"]
    cases += ["xp.asarray([[1, 2]])", "xp.asarray(2.5)", "xp.asarray(a, dtype='int8')"]
    cases += ["xp.asarray(a.shape[0])", "a * a.shape[1]", "a / a.shape[1]", "a < a.shape[0]"]
    check_cases(cases, small((3, 4)), dynamic=dynamic)


@both
def test_products(dynamic):
    cases = ["a @ b", "b[0] @ b.T", "xp.matmul(a, b[:, 0])", "np.ones(3, 'float32') @ a"]
    cases += ["xp.tensordot(a, b, axes=1)", "xp.tensordot(b, b, axes=0)", "xp.tensordot(b, b)"]
    cases += ["xp.tensordot(a, b, axes=([2, 0], [0, 1]))", "xp.vecdot(a, b[:, 0])"]
    cases += ["xp.vecdot(c, c, axis=-2)", "xp.einsum('...k,kj', a, b)", "xp.einsum('ii', b.T @ b)"]
    cases += [
        "xp.einsum('i...k,kj,ji->...j', a, b, b[:2])",
        "xp.einsum('ij,ij->j', b, b[0, 0, None, None])",
    ]
    check_cases(cases, small((2, 3, 4)), small((4, 2)), small((3, 2), "complex64"), dynamic=dynamic)


@both
def test_slices(dynamic):
    ends = [None, -9, -2, 0, 3, 9]
    keys = list(itertools.product(ends, ends, [1, 2, -1, -3]))[dynamic::5]
    cases = [f"a[{start}:{stop}:{step}, 1]" for start, stop, step in keys]
    cases += ["a[-1]", "a[..., 0]", "a[None, 1:, None]", "a[()]", "a[2, -3]", "a[a.shape[1] - 1]"]
    cases += ["a[:, a.shape[1] // 2 :]", "a[: a.shape[1] - a.shape[0]]", "a[1:2, 1:2]"]
    check_cases(cases, counting(7, 4), dynamic=dynamic)


@both
def test_gathers(dynamic):
    cases = ["a[b]", "a[:, b]", "a[b, :, b]", "a[:, b, b[0]]", "a[1, :, b]", "a[b[0, 0], 1:]"]
    cases += ["a[[2, 0], None, ::-1]", "xp.take(a, b[0], axis=2)", "xp.take(a[0, 0], b[1])"]
    cases += [
        "xp.take_along_axis(a, b[None, :1], axis=0)",
        "xp.take_along_axis(a[0, :2], b, axis=1)",
    ]
    check_cases(
        cases, counting(3, 4, 5), np.array([[2, 0, -1, 1, 1], [1, -3, 0, 0, 2]]), dynamic=dynamic
    )


@both
def test_searchsorted(dynamic):
    table = np.array([-np.inf, -1, 0, 0, 0, 2, 5, 5, np.nan], "float32")
    cases = [f"xp.searchsorted(a, b, side='{side}')" for side in ("left", "right")]
    cases += [
        "xp.searchsorted(a[::-1], b, sorter=xp.arange(8, -1, -1))",
        "xp.searchsorted(a[:8], 9)",
    ]
    check_cases(cases, table, np.array([table, table + 0.5]), dynamic=dynamic)


def test_searchsorted_with_a_storage_type_on_one_side():
    wide = np.float32([-1, 0, 2, 4, np.nan])
    narrow = el.astype(wide, el.float8_e5m2)
    np.testing.assert_array_equal(el.searchsorted(narrow, wide + 1), [1, 2, 3, 4, 4])
    np.testing.assert_array_equal(el.searchsorted(wide + 1, narrow), [0, 0, 2, 3, 4])


@both
@pytest.mark.parametrize(
    "statement",
    [
        "y[1:3] = 7; y[0] = a[1]; y[..., -1] = 2.5; y[2, 2] = a[0, 0]",
        "y[::2, 1::2] += a[:1, :1]; y[None, 3] = a[0]; y[5:] = 1",
        "y[::-1] = y; y[1:] = y[:-1] + 0",
        "y[b[0]] = 9; y[b[1], 1:] = a[0, 1:]; y[b[2], b[2]] += 1",
        "y[b] = a[:3]; y[b, b] += 1; y[:, b] *= 2",
        "y[a % 3 == 0] = -1; y[a[:, 0] > 7] = 0",
    ],
)
def test_assignment(statement, dynamic):
    def update(xp, a, b):
        names = {"a": a, "b": b, "y": xp.asarray(a, copy=True)}
        exec(statement, names)
        return names["y"]

    a, b = counting(4, 5), np.array([3, -4, 3])
    assert_same(run(lambda a, b: update(el, a, b), a, b, dynamic=dynamic), update(np, a, b))
    assert_same(a, counting(4, 5))


def test_eager_calls():
    x = small((3, 4))
    assert_same(el.concat([x, x], axis=np.int64(1)), np.concat([x, x], axis=1))
    assert_same(el.unstack(x[:1])[0], x[0])
    assert_same(
        el.pad(x, [(1, 0), (0, 1)], constant_values=0.5),
        np.pad(x, [(1, 0), (0, 1)], constant_values=0.5),
    )
    assert_same(el.arange(0.5, 2.0), np.arange(0.5, 2.0))
    assert_same(el.asarray([1, 2], dtype=el.int8), np.array([1, 2], "int8"))
    assert isinstance(el.zeros(2), el.Tensor) and isinstance(el.zeros_like(x), np.ndarray)
    assert el.asarray(x) is x and not np.shares_memory(el.asarray(x, copy=True), x)


def test_signatures_are_the_standards():
    def spelled(function):
        signature = inspect.signature(function)
        bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
        return str(inspect.Signature(bare))

    assert spelled(el.add) == "(x1, x2, /)"
    assert spelled(el.sum) == "(x, /, *, axis=None, dtype=None, keepdims=False)"
    assert spelled(el.reshape) == "(x, /, shape, *, copy=None)"


@pytest.mark.parametrize(
    ("case", "error", "message"),
    [
        ("el.sum(x, axis=2)", ValueError, "sum: the axis is 2, but there are 2 dimensions"),
        ("el.sum(x, axis=(0, -2))", ValueError, "name one twice"),
        ("el.sum(x, axis=1.0)", TypeError, "must be an int"),
        ("el.max(x[:0])", ValueError, "max: the reduced axes are empty"),
        ("el.argmin(x[:0], axis=0)", ValueError, "argmin: the reduced axes are empty"),
        ("el.reshape(x, (5, -1))", ValueError, "12 elements"),
        ("el.reshape(x, (-1, -1))", ValueError, "more than one -1"),
        ("el.zeros((2, -1))", ValueError, "-1 is negative"),
        ("el.zeros((1,) * 33)", ValueError, "the limit is 32"),
        ("el.zeros(2, device='cuda')", ValueError, "cuda"),
        ("el.squeeze(x, 0)", ValueError, "axis 0 is 3, but must be 1"),
        ("el.concat([x, x.T])", ValueError, "axis 1 is 4 in array 0 but 3 in array 1"),
        ("el.concat([])", ValueError, "at least one"),
        ("el.permute_dims(x, (0,))", ValueError, "2 dimensions"),
        ("el.broadcast_to(x, (3, 5))", ValueError, "does not broadcast"),
        ("el.pad(x, -1)", ValueError, "negative"),
        ("el.pad(x, 1, 'edge')", ValueError, "mode is 'edge'"),
        ("el.repeat(x, x)", TypeError, "depend on data"),
        ("el.cumulative_sum(x)", ValueError, "axis must be given"),
        ("el.tensordot(x, x, axes=1)", ValueError, "axis 1 of x1 is 4, but axis 0 of x2 is 3"),
        ("el.take(x, x[0], axis=0)", TypeError, "must hold integers"),
        ("el.take(x, el.asarray([3]), axis=0)", IndexError, "3 is out of range"),
        ("x[el.asarray([-4])]", IndexError, "-4 is out of range"),
        ("x[el.asarray(3)]", IndexError, "3 is out of range"),
        ("x[3]", IndexError, "3 is out of range for axis 0 of size 3"),
        ("x[0, 0, 0]", IndexError, "3 subscripts"),
        ("x[x > 0]", TypeError, "depend on data"),
        ("x[::0]", ValueError, "cannot be zero"),
        ("x[0.5]", TypeError, "0.5"),
    ],
)
def test_errors(case, error, message):
    with pytest.raises(error, match=message):
        el.jit(lambda x: eval(case, {"el": el, "x": x}))(small((3, 4)))


def test_an_array_of_ints_stands_for_sizes_in_an_eager_call():
    x, widths = small((2, 3)), np.array([[1, 0], [0, 2]])
    assert_same(el.reshape(x, np.array([3, 2])), x.reshape(3, 2))
    assert_same(el.permute_dims(x, np.argsort([5, 4])), x.T)
    assert_same(el.pad(x, widths), np.pad(x, widths))
