"""A 2-D convolution with constant weights, and each peer's way to compute it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import einloom as el
from benchmarks import frameworks, weights
from benchmarks.product import TOLERANCES, Array, f32, f64, random_array
from benchmarks.row import Call, Contest, Work

TO_NHWC, TO_NCHW = (0, 2, 3, 1), (0, 3, 1, 2)


@dataclass(frozen=True)
class Convolution:
    """Images are square, and padded by half a window."""

    channels: int
    filters: int
    size: int
    window: int
    stride: int = 1
    depthwise: bool = False
    layout: str = "NCHW"
    batch: int = 1

    @property
    def padding(self) -> int:
        return self.window // 2

    @property
    def groups(self) -> int:
        return self.channels if self.depthwise else 1

    @property
    def result_size(self) -> int:
        return (self.size - 1) // self.stride + 1

    @property
    def operations(self) -> int:
        terms = self.channels // self.groups * self.window**2
        return 2 * self.batch * self.filters * self.result_size**2 * terms

    def stored(self, nchw: Array) -> Array:
        return frameworks.aligned(nchw.transpose(TO_NHWC)) if self.layout == "NHWC" else nchw

    def operands(self) -> tuple[Array, Array]:
        images = random_array(0, (self.batch, self.channels, self.size, self.size), f32)
        shape = self.filters, self.channels // self.groups, self.window, self.window
        return self.stored(images), random_array(1, shape, f32)

    def contest(self) -> Contest:
        x, w = self.operands()
        image = x.transpose(TO_NCHW) if self.layout == "NHWC" else x
        return Contest(
            einloom=partial(el.jit(self.einloom(w)), x),
            peers={
                "PyTorch": partial(self.torch, x, w),
                "PyTorch compiled": partial(self.torch, x, w, compiled=True),
                "JAX": partial(self.jax, x, w),
                "ONNX Runtime": partial(self.onnx, x, w),
            },
            expected=lambda: self.stored(self.exact(image.astype(f64), w.astype(f64))),
            tolerance=TOLERANCES[f32],
            work=Work(self.operations, x.nbytes),
        )

    def exact(self, x: Array, w: Array) -> Array:
        padded = np.pad(x, [(0, 0)] * 2 + [(self.padding, self.padding)] * 2)
        windows = sliding_window_view(padded, w.shape[2:], (2, 3))
        spec = "nchwij,cuij->nchw" if self.depthwise else "nchwij,fcij->nfhw"
        strided = windows[:, :, :: self.stride, :: self.stride]
        return np.asarray(np.einsum(spec, strided, w, optimize=True))

    def einloom(self, w: Array) -> Callable[[Any], Any]:
        none, border, side = (0, 0), (self.padding, self.padding), self.result_size
        if self.layout == "NCHW":
            widths, shape = (none, none, border, border), (self.filters, side, side)
            name = "depthwise_conv_2d_nchw_chw" if self.depthwise else "conv_2d_nchw_fchw"
            w = w[:, 0] if self.depthwise else w
        else:
            widths, shape = (none, border, border, none), (side, side, self.filters)
            name = "depthwise_conv_2d_nhwc_hwc" if self.depthwise else "conv_2d_nhwc_hwcf"
            w = w[:, 0].transpose(1, 2, 0) if self.depthwise else w.transpose(2, 3, 1, 0)

        def convolve(x: Any) -> Any:
            zeros = el.zeros((x.shape[0], *shape), dtype=x.dtype)
            op = getattr(el.linalg, name)
            return op(el.pad(x, widths), w, outs=zeros, strides=(self.stride, self.stride))

        return convolve

    def torch(self, x: Array, w: Array, compiled: bool = False) -> Call:
        import torch

        is_last = self.layout == "NHWC"
        kernel = frameworks.to_torch(w)
        kernel = kernel.contiguous(memory_format=torch.channels_last) if is_last else kernel

        def convolve(x: Any, w: Any) -> Any:
            x = x.permute(TO_NCHW) if is_last else x
            y = torch.conv2d(x, w, None, self.stride, self.padding, 1, self.groups)
            return y.permute(TO_NHWC) if is_last else y

        return weights.torch_call(convolve, x, [kernel], compiled=compiled)

    def jax(self, x: Array, w: Array) -> Call:
        from jax import lax
        from jax import numpy as jnp

        convolve = partial(
            lax.conv_general_dilated,
            rhs=jnp.asarray(w.transpose(2, 3, 1, 0)),
            window_strides=(self.stride, self.stride),
            padding=[(self.padding, self.padding)] * 2,
            dimension_numbers=(self.layout, "HWIO", self.layout),
            feature_group_count=self.groups,
        )
        return frameworks.jax_call(convolve, x)

    def onnx(self, x: Array, w: Array) -> Call:
        from onnx.helper import make_node

        source, result = ("X", "Y") if self.layout == "NHWC" else ("x", "y")
        steps, pads = [self.stride] * 2, [self.padding] * 4
        nodes = [
            make_node("Conv", [source, "w"], [result], strides=steps, pads=pads, group=self.groups)
        ]
        if self.layout == "NHWC":
            # ONNX Runtime merges these into its own changes of layout.
            nodes.insert(0, make_node("Transpose", ["x"], ["X"], perm=TO_NCHW))
            nodes.append(make_node("Transpose", ["Y"], ["y"], perm=TO_NHWC))
        return frameworks.onnx_call([*weights.onnx_nodes(w=w), *nodes], f32, x=x)
