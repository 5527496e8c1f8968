"""Each convolution and pooling op of linalg, on the tuned path and on plain loops."""

import numpy as np
import pytest
from arrays import small
from programs import check, named

pytestmark = pytest.mark.usefixtures("lowering")

# The layouts of the input, the filter and the result, where d, h and w slide.
CONVOLUTIONS = {
    "conv_1d": "w,w->w",
    "conv_2d": "hw,hw->hw",
    "conv_3d": "dhw,dhw->dhw",
    "conv_1d_ncw_fcw": "ncw,fcw->nfw",
    "conv_1d_nwc_wcf": "nwc,wcf->nwf",
    "conv_2d_nchw_fchw": "nchw,fchw->nfhw",
    "conv_2d_nchw_fchw_q": "nchw,fchw->nfhw",
    "conv_2d_ngchw_fgchw": "ngchw,fgchw->ngfhw",
    "conv_2d_ngchw_gfchw": "ngchw,gfchw->ngfhw",
    "conv_2d_ngchw_gfchw_q": "ngchw,gfchw->ngfhw",
    "conv_2d_nhwc_fhwc": "nhwc,fhwc->nhwf",
    "conv_2d_nhwc_fhwc_q": "nhwc,fhwc->nhwf",
    "conv_2d_nhwc_hwcf": "nhwc,hwcf->nhwf",
    "conv_2d_nhwc_hwcf_q": "nhwc,hwcf->nhwf",
    "conv_2d_nhwgc_gfhwc": "nhwgc,gfhwc->nhwgf",
    "conv_2d_nhwgc_gfhwc_q": "nhwgc,gfhwc->nhwgf",
    "conv_3d_ncdhw_fcdhw": "ncdhw,fcdhw->nfdhw",
    "conv_3d_ndhwc_dhwcf": "ndhwc,dhwcf->ndhwf",
    "conv_3d_ndhwc_dhwcf_q": "ndhwc,dhwcf->ndhwf",
    "depthwise_conv_1d_ncw_cw": "ncw,cw->ncw",
    "depthwise_conv_1d_nwc_wc": "nwc,wc->nwc",
    "depthwise_conv_1d_nwc_wcm": "nwc,wcm->nwcm",
    "depthwise_conv_2d_nchw_chw": "nchw,chw->nchw",
    "depthwise_conv_2d_nhwc_hwc": "nhwc,hwc->nhwc",
    "depthwise_conv_2d_nhwc_hwc_q": "nhwc,hwc->nhwc",
    "depthwise_conv_2d_nhwc_hwcm": "nhwc,hwcm->nhwcm",
    "depthwise_conv_2d_nhwc_hwcm_q": "nhwc,hwcm->nhwcm",
    "depthwise_conv_3d_ncdhw_cdhw": "ncdhw,cdhw->ncdhw",
    "depthwise_conv_3d_ndhwc_dhwc": "ndhwc,dhwc->ndhwc",
    "depthwise_conv_3d_ndhwc_dhwcm": "ndhwc,dhwcm->ndhwcm",
}
IMAGE = {"n": 2, "g": 2, "c": 5, "d": 6, "h": 9, "w": 12}
FILTER = IMAGE | {"f": 7, "m": 3, "d": 2, "h": 3, "w": 2}


def windows(x, layout, stride, dilation):
    """`x` with a last axis for each sliding one, and the attributes that say so."""
    sliding = [label for label in layout if label in "dhw"]
    axes = [layout.index(label) for label in sliding]
    spans = [(FILTER[label] - 1) * dilation + 1 for label in sliding]
    view = np.lib.stride_tricks.sliding_window_view(x, spans, axes)
    steps = [stride if label in sliding else 1 for label in layout] + [dilation] * len(axes)
    vector = f"tensor<{len(axes)}xi64>"
    attributes = (
        f"{{strides = dense<{stride}> : {vector}, dilations = dense<{dilation}> : {vector}}}"
    )
    return view[tuple(slice(None, None, step) for step in steps)], "".join(sliding), attributes


@pytest.mark.parametrize("op", CONVOLUTIONS)
def test_convolution(op):
    image, kernel, result = CONVOLUTIONS[op].replace("->", ",").split(",")
    quantized, plain = op.endswith("_q"), "n" not in image
    x = small(tuple(IMAGE[label] for label in image), "int8" if quantized else "float32")
    w = small(tuple(FILTER[label] for label in kernel), x.dtype.name)
    zeros = [np.int32(3), np.int32(-1)] if quantized else []
    view, sliding, attributes = windows(x, image, *((1, 1) if plain else (2, 3)))
    taps = kernel.translate(str.maketrans("dhw", "DHW"))
    factors = (view - zeros[0], w - zeros[1]) if quantized else (view, w)
    expected = 1 + np.einsum(f"{image}{sliding.upper()},{taps}->{result}", *factors, order="C")
    named(op, expected, x, w, *zeros, attributes="" if plain else attributes)


@pytest.mark.parametrize(
    "op",
    [f"{layout}_{kind}" for layout in ("ncw", "nchw") for kind in ("sum", "max")]
    + [f"{layout}_{kind}" for layout in ("nwc", "nhwc", "ndhwc") for kind in ("sum", "max", "min")]
    + [f"{layout}_{kind}_unsigned" for layout in ("nwc", "nhwc") for kind in ("max", "min")],
)
def test_pooling(op):
    layout, kind, *unsigned = op.split("_")
    x = small(tuple(IMAGE[label] for label in layout), "int32" if unsigned else "float32")
    view, sliding, attributes = windows(x.view("uint32") if unsigned else x, layout, 2, 2)
    window = np.zeros([FILTER[label] for label in sliding], x.dtype)
    expected = getattr(view, kind)(tuple(range(-window.ndim, 0)), initial=1)
    named(f"pooling_{op}", expected.copy(), x, window, attributes=attributes)


def test_winograd_transforms_make_a_convolution():
    x, w = small((1, 6, 6, 3)), small((2, 3, 3, 3))
    view = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (1, 2))
    check(
        """%zero = arith.constant 0.0 : f32
           %we = tensor.empty() : tensor<6x6x3x2xf32>
           %wt = linalg.winograd_filter_transform fmr(F_4_3)
               ins(%w : $w) outs(%we : tensor<6x6x3x2xf32>) -> tensor<6x6x3x2xf32>
           %xe = tensor.empty() : tensor<6x6x1x1x1x3xf32>
           %xt = linalg.winograd_input_transform fmr(F_4_3)
               ins(%x : $x) outs(%xe : tensor<6x6x1x1x1x3xf32>) -> tensor<6x6x1x1x1x3xf32>
           %wm = tensor.collapse_shape %wt [[0, 1], [2], [3]]
               : tensor<6x6x3x2xf32> into tensor<36x3x2xf32>
           %xm = tensor.collapse_shape %xt [[0, 1], [2, 3, 4], [5]]
               : tensor<6x6x1x1x1x3xf32> into tensor<36x1x3xf32>
           %z = tensor.splat %zero : tensor<36x1x2xf32>
           %ym = linalg.batch_matmul ins(%xm, %wm : tensor<36x1x3xf32>, tensor<36x3x2xf32>)
               outs(%z : tensor<36x1x2xf32>) -> tensor<36x1x2xf32>
           %yt = tensor.expand_shape %ym [[0, 1], [2, 3, 4], [5]] output_shape [6, 6, 1, 1, 1, 2]
               : tensor<36x1x2xf32> into tensor<6x6x1x1x1x2xf32>
           %o = tensor.splat %zero : $r
           %r = linalg.winograd_output_transform fmr(F_4_3)
               ins(%yt : tensor<6x6x1x1x1x2xf32>) outs(%o : $r) -> $r""",
        np.einsum("nhwcij,fijc->nhwf", view, w),
        dynamic=False,
        tolerance=1e-3,
        x=x,
        w=w,
    )
