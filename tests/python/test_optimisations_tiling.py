"""Tiled code stays inside its operands, and gives the same bits on any number of threads."""

import numpy as np
import pytest
from arrays import assert_same, guarded, small
from numpy.lib.stride_tricks import sliding_window_view

import einloom as el


def check_guarded(kernel, arrays, expected):
    for at_end in (False, True):
        out = guarded(np.zeros_like(expected), at_end)
        kernel(*(guarded(array, at_end) for array in arrays), out=out)
        assert_same(out, expected)


def compiled(function, *specs):
    module = el.compile(el.jit(function).lower(*specs))
    return module[next(iter(module))]


def einsum_kernel(spec, sizes, dtypes, result):
    """A size that `sizes` lacks is dynamic."""
    operands = zip(spec.split("->")[0].split(","), dtypes, strict=True)
    specs = [el.Spec([sizes.get(i, i) for i in indices], dtype) for indices, dtype in operands]
    return compiled(lambda *arrays: el.einsum(spec, *arrays, out_dtype=result), *specs)


def einsum_operands(spec, sizes, dtypes):
    operands = zip(spec.split("->")[0].split(","), dtypes, strict=True)
    return [small([sizes[i] for i in indices], dtype) for indices, dtype in operands]


@pytest.mark.parametrize(
    ("spec", "dtypes", "result", "tiles"),
    [
        ("mk,kn->mn", ["float32", "float32"], "float32", ""),
        ("km,nk->mn", ["float32", "float16"], "float32", "x86-64-v4"),
        ("mk,nk->mn", ["int8", "int8"], "int32", ""),
        ("mk,kn->mn", ["uint8", "int8"], "int32", "x86-64-v3-vnni"),
        ("mk,kn->nm", ["complex64", "complex64"], "complex64", "aarch64"),
        ("mkn,nk->m", ["float64", "float64"], "float64", "x86-64"),
        ("mkn->nmk", ["int8"], "int16", ""),
    ],
)
def test_a_contraction_stays_inside_its_operands(spec, dtypes, result, tiles, configure):
    configure(tiles=tiles)
    kernel = einsum_kernel(spec, {}, dtypes, result)
    for shape in [(1, 1, 1), (3, 0, 5), (1, 67, 35), (5, 3, 1), (13, 259, 17), (37, 1031, 67)]:
        arrays = einsum_operands(spec, dict(zip("mkn", shape, strict=True)), dtypes)
        check_guarded(kernel, arrays, np.einsum(spec, *(each.astype(result) for each in arrays)))


@pytest.mark.parametrize("tiles", ["x86-64-v3", "x86-64-v4-amd"])
@pytest.mark.parametrize(
    ("spec", "shape"),
    [
        ("mk,nk->mn", (32, 1024, 1024)),
        ("mk,nk->mn", (272, 48, 80)),
        ("mk,kn->mn", (7, 1531, 700)),
        ("mk,kn->mn", (12, 2048, 515)),
    ],
)
def test_few_rows_or_columns_stay_inside_their_operands(spec, shape, tiles, configure):
    configure(tiles=tiles)
    sizes, dtypes = dict(zip("mnk", shape, strict=True)), ["float32", "float32"]
    arrays = einsum_operands(spec, sizes, dtypes)
    check_guarded(einsum_kernel(spec, sizes, dtypes, "float32"), arrays, np.einsum(spec, *arrays))


@pytest.mark.parametrize(("columns", "is_staged"), [(1000, False), (1024, True)])
def test_lanes_that_would_crowd_the_cache_are_stored_in_a_temporary(columns, is_staged, configure):
    configure(tiles="x86-64-v4")
    specs = el.Spec((32, 2000), "float32"), el.Spec((columns, 2000), "float32")
    loops = el.jit(lambda x, w: x @ w.T).emit("loops", *specs)
    assert (f"memref<{columns}x32xf32>" in loops) == is_staged


@pytest.mark.parametrize("run", [4, 5, 13, 21])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
@pytest.mark.parametrize("spec", ["mk,akb->amb", "mk,kab->amb"])
def test_vectors_that_span_several_runs_stay_inside_them(spec, dtype, run, configure):
    configure(tiles="x86-64-v4")
    sizes, dtypes = {"m": 29, "k": 40, "a": 11, "b": run}, [dtype, dtype]
    arrays = einsum_operands(spec, sizes, dtypes)
    check_guarded(einsum_kernel(spec, sizes, dtypes, dtype), arrays, np.einsum(spec, *arrays))


@pytest.mark.parametrize("known", ["", "abcd"])
@pytest.mark.parametrize("tiles", ["x86-64-v3", "x86-64-v4"])
def test_a_transposition_of_several_blocks_with_short_runs(tiles, known, configure):
    configure(tiles=tiles)
    spec, sizes, dtypes = "cabd->dbca", {"a": 3, "b": 50, "c": 2, "d": 531}, ["float32"]
    kernel = einsum_kernel(spec, {name: sizes[name] for name in known}, dtypes, "float32")
    arrays = einsum_operands(spec, sizes, dtypes)
    check_guarded(kernel, arrays, np.einsum(spec, *arrays))


@pytest.mark.parametrize("dtype", ["float32", "int8", "complex64"])
@pytest.mark.parametrize("spec", ["cb,ac->abc", "cub,ca->aubc", "cb,cba->abc"])
def test_a_broadcast_operand_that_is_transposed(spec, dtype):
    sizes, dtypes = {"a": 9, "b": 23, "c": 37, "u": 1}, [dtype, dtype]
    arrays = einsum_operands(spec, sizes, dtypes)
    check_guarded(einsum_kernel(spec, sizes, dtypes, dtype), arrays, np.einsum(spec, *arrays))


@pytest.mark.parametrize("shape", [(1, 1, 0), (1, 1, 5000), (3, 70, 9), (40, 70, 700), (70, 2, 40)])
@pytest.mark.parametrize("initial", [0.0, -0.0])
def test_a_sum_of_negative_zeros_has_the_sign_of_its_initial_value(shape, initial):
    m, n, k = shape
    arrays = np.full((m, k), -1, "float32"), np.zeros((k, n), "float32")

    def product(a, b):
        return el.linalg.matmul(a, b, outs=el.full((m, n), initial, dtype="float32"))

    assert (np.signbit(compiled(product, *arrays)(*arrays)) == np.signbit(initial)).all()


def test_a_product_that_underflows_is_positive_zero():
    a, b = np.full((40, 64), -1e-30, "float32"), np.full((64, 64), 1e-30, "float32")
    assert not np.signbit(el.matmul(a, b)).any()


@pytest.mark.parametrize("step", [1, 2, 3, -1])
def test_a_strided_read_stays_inside_its_operand(step):
    kernel = compiled(lambda x: x[::step] + 1, el.Spec(["n"], "float32"))
    for size in [1, 7, 15, 31, 63, 127, 128, 1001]:
        check_guarded(kernel, [small((size,))], small((size,))[::step] + 1)


@pytest.mark.parametrize(("channels", "stride"), [(3, 2), (64, 1)])
def test_a_convolution_stays_inside_its_operands(channels, stride):
    x, w = small((1, 9, 13, channels)), small((3, 3, channels, 19))
    windows = sliding_window_view(x, (3, 3), (1, 2))[:, ::stride, ::stride]
    expected = np.einsum("nhwcij,ijcf->nhwf", windows, w)

    def convolve(x, w):
        zeros = el.zeros(expected.shape, dtype="float32")
        return el.linalg.conv_2d_nhwc_hwcf(x, w, outs=zeros, strides=(stride, stride))

    check_guarded(compiled(convolve, x, w), [x, w], expected)


@pytest.mark.parametrize(
    ("m", "n", "k"), [(16, 500, 2100), (32, 70, 200), (40, 192, 700), (13, 131, 300), (300, 70, 90)]
)
@pytest.mark.parametrize("spec", ["mk,kn->mn", "km,kn->mn"])
def test_columns_that_are_read_in_place_stay_inside_their_operand(spec, m, n, k, configure):
    configure(tiles="x86-64-v4-amd")
    sizes, dtypes = {"m": m, "n": n, "k": k}, ["float32", "float32"]
    arrays = einsum_operands(spec, sizes, dtypes)
    check_guarded(einsum_kernel(spec, sizes, dtypes, "float32"), arrays, np.einsum(spec, *arrays))


@pytest.mark.parametrize("k", [4000, 4001])
@pytest.mark.parametrize("spec", ["mk,kn->mn", "mk,nk->mn"])
@pytest.mark.parametrize(
    ("m", "n", "dtypes"),
    [
        (1, 2111, ["float32", "float32"]),
        (8, 2111, ["float32", "float32"]),
        (11, 4224, ["bfloat16", "bfloat16"]),
        (3, 8447, ["float32", "int8"]),
    ],
)
def test_weights_that_outgrow_the_last_cache(spec, m, n, k, dtypes, configure):
    configure(tiles="x86-64-v4-amd")
    sizes = {"m": m, "n": n, "k": k}
    arrays = einsum_operands(spec, sizes, dtypes)
    expected = np.einsum(spec, *map(np.float32, arrays), optimize=True)
    check_guarded(einsum_kernel(spec, sizes, dtypes, "float32"), arrays, expected)


@pytest.mark.parametrize("tiles", ["x86-64-v3", "x86-64-v4", "x86-64-v4-amd"])
@pytest.mark.parametrize(
    ("spec", "dtypes", "known"),
    [
        ("mk,kn->nm", ["bfloat16", "float32"], "kn"),
        ("mk,kbn->bmn", ["int8", "float32"], "bmnk"),
        ("mkj,kjn->mn", ["float16", "float16"], "jmnk"),
        ("mjk,kjn->mn", ["bfloat16", "float32"], "jmk"),
    ],
)
def test_rows_beside_a_stream_stay_inside_their_operand(spec, dtypes, known, tiles, configure):
    configure(tiles=tiles)
    sizes = {"b": 2, "j": 6, "m": 4, "n": 8192, "k": 64}
    arrays = einsum_operands(spec, sizes, dtypes)
    kernel = einsum_kernel(spec, {i: sizes[i] for i in known}, dtypes, "float32")
    check_guarded(kernel, arrays, np.einsum(spec, *map(np.float32, arrays)))


@pytest.mark.parametrize("k", [96, 100])
def test_rows_beside_a_stream_know_their_indices(k, configure):
    configure(tiles="x86-64-v4-amd")
    x, w = einsum_operands("mk,kn->mn", {"m": 2, "n": 8192, "k": k}, ["bfloat16", "float32"])

    @el.jit
    def kernel(x, w):
        return (x + el.arange(k, dtype=el.float32)) @ w

    check_guarded(kernel, [x, w], (np.float32(x) + np.arange(k, dtype=np.float32)) @ w)


@pytest.mark.parametrize("known", ["k", "mnk"])
@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
@pytest.mark.parametrize("spec", ["mk,kn->mn", "km,kn->mn"])
def test_columns_that_tiles_pack_stay_inside_their_operand(spec, dtype, known, configure):
    configure(tiles="x86-64-v4-amd")
    sizes, dtypes = {"m": 263, "n": 331, "k": 1100}, ["float32", dtype]
    kernel = einsum_kernel(spec, {name: sizes[name] for name in known}, dtypes, "float32")
    a, b = einsum_operands(spec, sizes, dtypes)
    check_guarded(kernel, [a, b], np.einsum(spec, a, np.float32(b), optimize=True))


@pytest.mark.parametrize("order", [(1, 0, 2, 3), (2, 0, 1, 3), (0, 2, 1, 3)])
def test_tiles_pack_a_filter_whose_runs_differ_from_the_windows(order, configure):
    configure(tiles="x86-64-v4-amd")
    x, stored = small((1, 20, 23, 16)), small(np.take((3, 5, 16, 64), order))
    axes = tuple(np.argsort(order).tolist())
    windows = sliding_window_view(x, (3, 5), (1, 2))
    expected = np.einsum("nhwcij,ijcf->nhwf", windows, stored.transpose(axes))

    def convolve(x, w):
        zeros = el.zeros(expected.shape, dtype="float32")
        return el.linalg.conv_2d_nhwc_hwcf(x, el.permute_dims(w, axes), outs=zeros)

    check_guarded(compiled(convolve, x, stored), [x, stored], expected)


@pytest.mark.parametrize("known", ["", "mn", "kmn"])
def test_the_slices_of_a_large_result_add_up(known):
    spec, sizes, dtypes = "km,kn->mn", {"m": 131, "n": 149, "k": 4099}, ["float32", "float32"]
    kernel = einsum_kernel(spec, {name: sizes[name] for name in known}, dtypes, "float32")
    a, b = einsum_operands(spec, sizes, dtypes)
    check_guarded(kernel, [a, b], a.T @ b)


@pytest.mark.parametrize("is_dynamic", [False, True])
@pytest.mark.parametrize("spec", ["k,k->", "mk,kn->mn", "km,k->m"])
def test_the_slices_of_a_long_sum_add_up(spec, is_dynamic):
    sizes, dtypes = {"m": 13, "n": 17}, ["float32", "float32"]
    kernel = einsum_kernel(spec, {} if is_dynamic else sizes, dtypes, "float32")
    for depth in [0, 1, 4097, 100_003, 1_000_003 if spec == "k,k->" else 30_011]:
        arrays = einsum_operands(spec, sizes | {"k": depth}, dtypes)
        check_guarded(kernel, arrays, np.asarray(np.einsum(spec, *arrays)))


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda a, b: a @ b, [(131, 700), (700, 211)]),
        (lambda a, b: el.tanh(a @ b.T) * 3 + 1, [(3, 5000), (301, 5000)]),
        (lambda a, b: a @ b * 3 + 1, [(2, 900), (900, 1003)]),
        (lambda a, b: a.T @ b, [(50_021, 13), (50_021, 17)]),
        (lambda a, b: a.T @ b, [(4099, 131), (4099, 149)]),
        (lambda a, b: el.sum(a * b), [(2_000_003,), (2_000_003,)]),
        (lambda a, b: el.softmax(a @ b.mT) @ b, [(3, 256, 32), (3, 250, 32)]),
    ],
    ids=["packed", "inner", "direct", "sliced", "gradient", "sum", "rows"],
)
def test_the_bits_do_not_depend_on_the_threads(function, shapes, threads):
    rng = np.random.default_rng(0)
    arrays = [rng.standard_normal(shape, "float32") for shape in shapes]
    kernel = compiled(function, *arrays)
    results = set()
    for count in [1, 2, 7]:
        threads(count)
        results.add(np.asarray(kernel(*arrays)).tobytes())
    assert len(results) == 1


@pytest.mark.parametrize(
    ("tiles", "channels", "window", "stride"),
    [("x86-64-v3", 187, 5, 1), ("x86-64-v4", 187, 7, 2), ("x86-64-v4", 9, 3, 1), ("", 64, 19, 1)],
)
def test_windows_that_slide_along_the_rows(configure, tiles, channels, window, stride):
    configure(tiles=tiles)
    x, w = small((2, 23, 41, channels)), small((window, window, channels))
    windows = sliding_window_view(x, (window, window), (1, 2))
    expected = np.einsum("nhwcij,ijc->nhwc", windows[:, ::stride, ::stride], w)

    @el.jit
    def convolve(x, w):
        zeros = el.zeros(expected.shape, dtype=x.dtype)
        return el.linalg.depthwise_conv_2d_nhwc_hwc(x, w, outs=zeros, strides=(stride, stride))

    assert_same(convolve(x, w), expected)
