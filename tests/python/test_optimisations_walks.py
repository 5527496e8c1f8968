"""Operands that are not linear along an axis, and rows too short for a vector."""

import itertools
import platform
import re

import numpy as np
import pytest
from arrays import assert_same, small
from numpy.lib.stride_tricks import sliding_window_view

import einloom as el


def compiled(function, arrays, dynamic):
    """With `dynamic`, every size is, and those that are equal share a name."""

    @el.jit
    def main(*arguments):
        return function(*arguments)

    specs = [el.Spec([f"n{n}" if dynamic else n for n in x.shape], x.dtype) for x in arrays]
    return el.compile(main.lower(*specs))["main"]


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize("shape", [(2, 1031), (5, 3, 211), (3, 40, 2, 17)])
def test_short_rows_are_gathered_across(shape, dtype, dynamic):
    x = small(shape, dtype).T
    y = small(x.shape[-1:], dtype)
    assert_same(compiled(lambda x, y: x + y, [x, y], dynamic)(x, y), x + y)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("shape", [(65, 9), (17, 131), (1024, 19), (19, 1024), (13, 5, 3, 11)])
def test_overlapping_squares_stay_within_the_result(shape, dtype, dynamic):
    x = small(shape, dtype).T
    memory = np.full(x.size + 128, 99, dtype)
    compiled(lambda x: 2 * x, [x], dynamic)(x, out=memory[64:-64].reshape(x.shape))
    assert_same(memory, np.pad(2 * x.ravel(), 64, constant_values=99))


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "int8"])
def test_a_partial_vector_writes_only_its_lanes(dtype):
    kernel = compiled(lambda x: x + 1, [small((3,), dtype)], dynamic=True)
    for size in range(70):
        x, memory = small((size,), dtype), np.zeros(size + 64, dtype)
        kernel(x, out=memory[:size])
        assert_same(memory, np.concatenate([x + 1, np.zeros(64, dtype)]))


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    ("spec", "shapes", "dtypes"),
    [
        ("mk,kn->mn", [(203, 2100), (2100, 3)], ["float32", "float16"]),
        ("mk,kn->mn", [(203, 2101), (2101, 5)], ["int8", "int8"]),
        ("km,kn->mn", [(100, 154), (100, 11)], ["float32", "float16"]),
        ("mab,ba->m", [(37, 13, 41), (41, 13)], ["float32", "float32"]),
        ("fgd,eacg->cdafe", [(24, 4, 12), (13, 6, 5, 4)], ["float32", "float32"]),
    ],
)
def test_a_contraction_across_its_operands(spec, shapes, dtypes, dynamic):
    arrays = list(map(small, shapes, dtypes))
    result = "int32" if dtypes[0] == "int8" else "float32"
    kernel = compiled(lambda *xs: el.einsum(spec, *xs, out_dtype=result), arrays, dynamic)
    assert_same(kernel(*arrays), np.einsum(spec, *(x.astype(result) for x in arrays)))


@pytest.mark.parametrize(("channels", "filters"), [(3, 40), (31, 33), (128, 17), (53, 3)])
def test_a_window_is_taken_in_runs(channels, filters):
    x, w = small((2, 9, 11, channels)), small((5, 5, channels, filters))
    expected = np.einsum("nhwcij,ijcf->nhwf", sliding_window_view(x, (5, 5), (1, 2)), w)

    def convolve(x, w):
        return el.linalg.conv_2d_nhwc_hwcf(x, w, outs=el.zeros(expected.shape, dtype="float32"))

    assert_same(el.jit(convolve)(x, w), expected)


@pytest.mark.parametrize(("channels", "filters"), [(31, 17), (5, 70)])
def test_channels_first_with_constant_filters(channels, filters):
    x, w = small((2, channels, 9, 21)), small((filters, channels, 3, 3))
    windows = sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))
    expected = np.einsum("nchwij,fcij->nfhw", windows, w)

    def convolve(x):
        padded = el.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
        return el.linalg.conv_2d_nchw_fchw(padded, w, outs=el.zeros(expected.shape, dtype=x.dtype))

    assert_same(el.jit(convolve)(x), expected)


@pytest.mark.parametrize(("channels", "filters", "width"), [(40, 13, 21), (37, 5, 6)])
def test_a_padded_image_may_have_a_dynamic_batch(channels, filters, width):
    w, border = small((filters, channels, 3, 3)), [(0, 0), (0, 0), (1, 2), (2, 0)]

    @el.jit
    def main(x):
        outs = el.zeros((x.shape[0], filters, 10, width), dtype=x.dtype)
        return el.linalg.conv_2d_nchw_fchw(el.pad(x, border), w, outs=outs)

    kernel = el.compile(main.lower(el.Spec(("n", channels, 9, width), "float32")))["main"]
    for batch in 3, 0, 1, 5:
        x = small((batch, channels, 9, width))
        windows = sliding_window_view(np.pad(x, border), (3, 3), (2, 3))
        assert_same(kernel(x), np.einsum("nchwij,fcij->nfhw", windows, w))


def test_a_mask_of_the_window_is_on_neither_side():
    x, w, mask = small((20, 20, 16)), small((3, 3, 16, 64)), small((3, 3))

    @el.jit
    def masked(x, w, mask):
        h, v, o, a, b, c = el.indices(6)
        y = el.zeros((18, 18, 64), dtype=x.dtype)
        y[h, v, o] += x[h + a, v + b, c] * w[a, b, c, o] * mask[a, b]
        return y

    windows = sliding_window_view(x, (3, 3), (0, 1))
    assert_same(masked(x, w, mask), np.einsum("hvcab,abco,ab->hvo", windows, w, mask))


def test_a_packed_factor_may_be_part_of_the_other():
    x, a = small((100, 300), "int8"), small((900,), "int8")[::3]

    def centred(xp, x, a):
        x, a = xp.astype(x, "int32"), xp.astype(a, "int32")
        return xp.sum((x - a) * a, axis=1, dtype="int32")

    assert_same(el.jit(lambda x, a: centred(el, x, a))(x, a), centred(np, x, a))


def test_a_packed_operand_may_also_be_a_subscript():
    table, places = small((4, 10)), (abs(small((12, 80), "int32")) % 10)[:, :64]

    @el.jit
    def weighted(table, places):
        n, a, b = el.indices(3)
        y = el.zeros((4,), dtype=table.dtype)
        y[n] += table[n, places[a, b]] * el.astype(places[a, b], table.dtype)
        return y

    expected = (table[:, places] * places).sum((1, 2)).astype("float32")
    assert_same(weighted(table, places), expected)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="reads x86 assembly")
@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    ("spec", "shapes"),
    [
        ("bkn->bn", [(41, 75, 131)]),
        ("bkn->bn", [(301, 5, 1000)]),
        ("bkn->bn", [(3, 4001, 300)]),
        ("bk,bkn->bn", [(203, 77), (203, 77, 211)]),
        ("bmk,bkn->bmn", [(23, 5, 101), (23, 101, 135)]),
    ],
)
def test_a_batch_of_matrices_is_streamed(spec, shapes, dynamic):
    arrays = list(map(small, shapes))
    kernel = compiled(lambda *xs: el.einsum(spec, *xs), arrays, dynamic)
    assert_same(kernel(*arrays), np.einsum(spec, *arrays))


def test_the_tables_of_many_kernels_share_the_stack():
    @el.jit
    def shifted(x, y):
        return tuple(x + y.T + i for i in range(12))

    code = shifted.emit("asm", small((1000, 3)), small((3, 1000)))
    assert 4096 < max(map(int, re.findall(r"subq\s+\$(\d+), %rsp", code))) < 16384


def test_a_closure_with_padding_stays_off_the_tables():
    @el.jit
    def convolve(x, w, y):
        return el.linalg.conv_2d_nchw_fchw(x, w, outs=y, dilations=(3, 2))

    for channels, width in (1, 3), (2, 4), (1, 4):
        x = small((channels, width, 5, 2)).transpose(3, 0, 2, 1)
        w, y = small((2, channels, 2, 2)), np.zeros((2, 2, 2, width - 2), "uint8")
        x, w = abs(x), abs(w)
        windows = sliding_window_view(x, (4, 3), (2, 3))[..., ::3, ::2]
        assert_same(convolve(x, w, y), np.einsum("nchwij,fcij->nfhw", windows, w).astype("uint8"))


@pytest.mark.parametrize("name", ["minimum", "maximum"])
def test_special_values_in_a_tropical_product(name):
    @el.jit
    def product(a, b):
        i, j, k = el.indices(3)
        c = el.full((40, 50), np.inf if name == "minimum" else -np.inf, dtype=a.dtype)
        c[i, j] = getattr(el, name)(c[i, j], a[i, k] + b[k, j])
        return c

    sign = 1 if name == "minimum" else -1
    for left, right in itertools.product([1, np.nan, np.inf, -np.inf, -0.0], repeat=2):
        a, b = sign * (abs(small((40, 300))) + 1), sign * (abs(small((300, 50))) + 1)
        a[[7, 39], [5, 299]], b[[5, 299], [3, 49]] = left, right
        a[7, 9] = b[9, 3] = 0
        with np.errstate(invalid="ignore"):
            expected = getattr(np, name).reduce(a[:, :, None] + b, axis=1)
        result = product(a, b)
        np.testing.assert_array_equal(result, expected)
        if expected[7, 3] == 0:
            assert np.signbit(result[7, 3]) == (name == "minimum" and left == right == 0)


def test_rows_that_end_in_an_empty_product():
    product = el.jit(lambda a, b, c: el.matmul(a, b, out_dtype="float32") @ c)
    for m, k, n in [(7, 1109, 128), (9, 128, 64)]:
        assert product(small((m, k), "int8"), small((k, n), "int8"), small((n, 0))).shape == (m, 0)


def test_a_reduction_across_rows_is_not_cut_into_columns():
    x = small((600, 200))
    variance = el.jit(lambda x: el.var(x, axis=0))
    assert "vector.insert" not in variance.emit("loops", x)
    np.testing.assert_allclose(variance(x), x.var(0), rtol=1e-4)
