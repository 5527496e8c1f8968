"""After a rectifier, products pass over zeros, and no result shows whether they did."""

import numpy as np
import pytest
from arrays import assert_same, guarded, small
from numpy.lib.stride_tricks import sliding_window_view

import einloom as el


@pytest.fixture(autouse=True, params=["x86-64-v3", "x86-64-v4-amd"])
def tiles(request, configure):
    configure(tiles=request.param)


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def skips(function, *operands):
    return "cttz" in function.emit("loops", *operands)


def rectified_product(w):
    @el.jit
    def main(x, v):
        return el.maximum(x @ v, 0) @ w

    return main


@pytest.mark.parametrize(
    ("m", "n", "k"), [(41, 64, 288), (49, 512, 1088), (300, 192, 96), (1000, 128, 2304)]
)
def test_a_row_has_the_same_bits_among_sparse_rows_and_dense_ones(m, n, k, threads):
    w, same = normal(k, n), np.eye(k, dtype=np.float32)
    function, sparse = rectified_product(w), normal(m, k) - 1
    assert skips(function, sparse, same)
    dense = abs(sparse)
    dense[::9] = sparse[::9]
    expected = function(dense, same)[::9]
    for count in 1, 2, 5:
        threads(count)
        result = function(sparse, same)
        np.testing.assert_allclose(result, np.maximum(sparse, 0) @ w, rtol=1e-4, atol=1e-4)
        assert result[::9].tobytes() == expected.tobytes()


@pytest.mark.parametrize("special", [np.inf, -np.inf, np.nan])
@pytest.mark.parametrize("place", [(0, 0), (700, 130), (1279, 255)])
def test_a_zero_still_meets_a_weight_that_is_not_finite(special, place):
    w, x, same = small((1280, 256)), small((60, 1280)), np.eye(1280, dtype=np.float32)
    w[place], x[:, 100:], x[7, place[0]] = special, -1, 2
    with np.errstate(invalid="ignore"):
        assert_same(rectified_product(w)(x, same), np.maximum(x, 0) @ w)


def test_rows_that_are_empty_tiny_or_not_finite():
    w, x = small((256, 128)), np.full((50, 256), -1, np.float32)
    x[1, 63], x[2, 64], x[3, 255], x[4, 0] = np.nan, np.inf, 1e-44, -0.0
    function = el.jit(lambda x: el.maximum(x / 3 * 3, 0) @ w)
    assert skips(function, x)
    result = function(x)
    with np.errstate(invalid="ignore"):
        assert_same(result, np.maximum(x / 3 * 3, 0) @ w)
    assert not np.signbit(result[4:]).any()


def windows(x, stride):
    padded = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    return sliding_window_view(padded, (3, 3), (1, 2))[:, ::stride, ::stride]


@pytest.mark.parametrize(
    ("inputs", "outputs", "stride"), [(32, 64, 1), (64, 128, 2), (96, 192, 1), (160, 256, 1)]
)
def test_a_convolution_of_any_batch(inputs, outputs, stride):
    w, bias, side = small((3, 3, inputs, outputs)), small((outputs,)), -(-9 // stride)

    @el.jit
    def main(x):
        padded = el.pad(el.maximum(x, 0), ((0, 0), (1, 1), (1, 1), (0, 0)))
        zeros = el.zeros((x.shape[0], side, side, outputs), dtype=x.dtype)
        return el.linalg.conv_2d_nhwc_hwcf(padded, w, outs=zeros, strides=(stride, stride)) + bias

    spec = el.Spec(("n", 9, 9, inputs), "float32")
    assert skips(main, spec)
    function = el.compile(main.lower(spec))["main"]
    for batch in 0, 1, 2, 11:
        x = small((batch, 9, 9, inputs)) - 1
        x[..., 16:32] = 1  # Some blocks of the depth may then take tiles, and others not.
        expected = np.einsum(
            "nhwcij,ijcf->nhwf", windows(np.maximum(x, 0), stride), w, optimize=True
        )
        assert_same(function(guarded(x, at_end=True)), expected + bias)


def test_other_products_have_no_such_code():
    w, x, v = normal(256, 128), normal(64, 256), normal(256, 256)
    assert not skips(el.jit(lambda x, v: el.tanh(x @ v) @ w), x, v)
    assert not skips(el.jit(lambda x, v, w: el.maximum(x @ v, 0) @ w), x, v, w)
    assert not skips(rectified_product(w), x[:8], v)
