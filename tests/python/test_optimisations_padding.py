"""A small window over a padded argument pads a few slices at a time."""

import numpy as np
import pytest
from arrays import assert_same, small
from numpy.lib.stride_tricks import sliding_window_view

import einloom as el

NONE = 0, 0


def windows_of(x, widths, axes, size, stride, dilation=1, value=0):
    span = (size - 1) * dilation + 1
    windows = sliding_window_view(np.pad(x, widths, constant_values=value), (span, span), axes)
    steps = [slice(None, None, stride if axis in axes else 1) for axis in range(x.ndim)]
    return windows[tuple(steps)][..., ::dilation, ::dilation]


def is_fused(function, *arguments):
    return "memref.alloc" not in function.emit("loops", *arguments)


@pytest.mark.parametrize(
    ("size", "stride", "dilation", "border"),
    [(3, 1, 1, (1, 1)), (3, 2, 1, (0, 1)), (5, 1, 1, (4, 0)), (3, 3, 2, (7, 9)), (1, 2, 1, (1, 1))],
)
@pytest.mark.parametrize("channels_last", [True, False])
def test_a_depthwise_convolution(size, stride, dilation, border, channels_last, configure):
    configure(tiles="x86-64-v4")
    if channels_last:
        x, w = small((4, 131, 37, 24)), small((size, size, 24))
        widths, axes, spec = (NONE, border, border, NONE), (1, 2), "nhwcij,ijc->nhwc"
        op = el.linalg.depthwise_conv_2d_nhwc_hwc
    else:
        x, w = small((3, 13, 31, 37)), small((13, size, size))
        widths, axes, spec = (NONE, NONE, border, border), (2, 3), "nchwij,cij->nchw"
        op = el.linalg.depthwise_conv_2d_nchw_chw
    sums = np.einsum(spec, windows_of(x, widths, axes, size, stride, dilation), w)
    skip = small(sums.shape)

    @el.jit
    def layer(x, w, skip):
        zeros = el.zeros(sums.shape, dtype=x.dtype)
        steps = {"strides": (stride, stride), "dilations": (dilation, dilation)}
        return el.maximum(op(el.pad(x, widths), w, outs=zeros, **steps) + skip, 0)

    assert is_fused(layer, x, w, skip)
    assert_same(layer(x, w, skip), np.maximum(sums + skip, 0))


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
def test_pooling_with_a_dynamic_batch(dtype):
    widths = NONE, (1, 1), (1, 1), NONE

    @el.jit
    def pool(x):
        least = el.full((x.shape[0], 33, 20, 64), -9, dtype=x.dtype)
        padded, window = el.pad(x, widths, constant_values=-9), el.zeros((3, 3), dtype=x.dtype)
        return el.linalg.pooling_nhwc_max(padded, window, outs=least, strides=(2, 2))

    spec = el.Spec(("n", 65, 40, 64), dtype)
    assert is_fused(pool, spec)
    function = el.compile(pool.lower(spec))["pool"]
    for batch in 0, 1, 5:
        x = small((batch, 65, 40, 64), dtype)
        assert_same(function(x), windows_of(x, widths, (1, 2), 3, 2, value=-9).max((4, 5)))
