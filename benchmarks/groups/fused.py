"""Functions written with `einloom.jit`, in float32. Weights are constants for all.

A row that streams memory has the limit of reading its operands and its result once.
"""

import math
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import scipy.special
from scipy.spatial.distance import cdist

import einloom as el
from benchmarks import frameworks, weights
from benchmarks.convolution import Convolution
from benchmarks.product import TOLERANCES, Array, f32, f64, random_array
from benchmarks.row import Call, Contest, Goal, Row, Work

Function = Callable[..., Any]

EPSILON = 1e-5


def contest(
    inputs: Mapping[str, Array],
    work: Work,
    *,
    einloom: Function,
    numpy: Function,
    torch: Function,
    jax: Function,
    onnx: Callable[[Function], Sequence[Any]] | None = None,
    constants: Mapping[str, Array] | None = None,
) -> Contest:
    """Each function takes the inputs and then the constants, after its library if it has one."""
    arrays, fixed = list(inputs.values()), list((constants or {}).values())

    def with_torch(compiled: bool) -> Call:
        import torch as library

        function = partial(torch, library)
        if fixed:
            return weights.torch_call(function, arrays[0], fixed, compiled)
        return frameworks.torch_call(lambda *xs: function(*xs), *arrays, compiled=compiled)

    def with_jax() -> Call:
        import jax as library

        return frameworks.jax_call(lambda *xs: jax(library, *xs, *fixed), *arrays)

    def with_onnx(graph: Callable[[Function], Sequence[Any]]) -> Call:
        from onnx.helper import make_node

        nodes = [*weights.onnx_nodes(**(constants or {})), *graph(make_node)]
        return frameworks.onnx_call(nodes, f32, **inputs)

    return Contest(
        einloom=partial(el.jit(lambda *xs: einloom(*xs, *fixed)), *arrays),
        peers={
            "NumPy": lambda: partial(numpy, *arrays, *fixed),
            "PyTorch": partial(with_torch, False),
            "PyTorch compiled": partial(with_torch, True),
            "JAX": with_jax,
            **({"ONNX Runtime": partial(with_onnx, onnx)} if onnx else {}),
        },
        expected=lambda: numpy(*(each.astype(f64) for each in (*arrays, *fixed))),
        tolerance=TOLERANCES[f32],
        work=work,
    )


def normal(**shapes: tuple[int, ...]) -> dict[str, Array]:
    return {name: random_array(ord(name), shape, f32) for name, shape in shapes.items()}


def gelu(erf: Function, x: Any) -> Any:
    return 0.5 * x * (1 + erf(x * math.sqrt(0.5)))


def linear_gelu(x: Any, w: Any, b: Any) -> Any:
    return gelu(el.erf, el.einsum("mk,nk->mn", x, w) + b)


def jax_linear_gelu(jax: Any, x: Any, w: Any, b: Any) -> Any:
    return jax.nn.gelu(x @ w.T + b, approximate=False)


def linear_operands(m: int, n: int, k: int) -> tuple[Array, Array, Array]:
    """Weights are scaled as a network's are, so that GELU sees the whole of its bend."""
    x, w, b = normal(x=(m, k), w=(n, k), b=(n,)).values()
    return x, frameworks.aligned(w / math.sqrt(k)), b


def linear(m: int, n: int, k: int) -> Contest:
    x, w, b = linear_operands(m, n, k)
    layer = contest(
        {"x": x},
        Work(2 * m * n * k),
        constants={"w": w, "b": b},
        einloom=linear_gelu,
        numpy=lambda x, w, b: gelu(scipy.special.erf, x @ w.T + b),
        torch=lambda torch, x, w, b: torch.nn.functional.gelu(torch.nn.functional.linear(x, w, b)),
        jax=jax_linear_gelu,
        onnx=lambda node: [
            node("Gemm", ["x", "w", "b"], ["h"], transB=1),
            node("Gelu", ["h"], ["y"]),
        ],
    )
    # Memory is measured over a first call, which here copies the weights into a module.
    return replace(layer, bounded_memory=False)


def first_call(m: int, n: int, k: int) -> Contest:
    """Tracing, compiling and running, with the libraries loaded but every cache empty.

    The weights are inputs here, which spares both the copying of constants.
    """
    operands = linear_operands(m, n, k)

    def einloom() -> Any:
        before = el.cache_info().compiles
        with (
            tempfile.TemporaryDirectory() as cache,
            mock.patch.dict(os.environ, EINLOOM_CACHE_DIR=cache),
        ):
            result = el.jit(linear_gelu)(*operands)
        assert el.cache_info().compiles == before + 1
        return result

    def with_jax() -> Call:
        import jax

        arrays = jax.device_put(operands)
        return lambda: jax.jit(partial(jax_linear_gelu, jax))(*arrays).block_until_ready()

    return replace(
        linear(m, n, k), einloom=einloom, peers={"JAX": with_jax}, work=Work(), bounded_memory=False
    )


def softmax(rows: int, columns: int) -> Contest:
    return contest(
        inputs := normal(x=(rows, columns)),
        Work(streamed_bytes=2 * inputs["x"].nbytes),
        einloom=el.softmax,
        numpy=partial(scipy.special.softmax, axis=-1),
        torch=lambda torch, x: torch.softmax(x, -1),
        jax=lambda jax, x: jax.nn.softmax(x),
        onnx=lambda node: [node("Softmax", ["x"], ["y"])],
    )


def normalise(xp: Any, x: Any, g: Any, b: Any) -> Any:
    centred = x - xp.mean(x, axis=-1, keepdims=True)
    variance = xp.mean(centred * centred, axis=-1, keepdims=True)
    return centred * (1 / xp.sqrt(variance + EPSILON)) * g + b


def layer_norm(rows: int, columns: int) -> Contest:
    return contest(
        inputs := normal(x=(rows, columns)),
        Work(streamed_bytes=2 * inputs["x"].nbytes),
        constants=normal(g=(columns,), b=(columns,)),
        einloom=partial(normalise, el),
        numpy=partial(normalise, np),
        torch=lambda torch, x, g, b: torch.nn.functional.layer_norm(x, (columns,), g, b, EPSILON),
        jax=lambda jax, *operands: normalise(jax.numpy, *operands),
        onnx=lambda node: [node("LayerNormalization", ["x", "g", "b"], ["y"], epsilon=EPSILON)],
    )


def five_ops(xp: Any, a: Any, b: Any) -> Any:
    return xp.tanh(a * b + a) * b - a


def chain(rows: int, columns: int) -> Contest:
    return contest(
        inputs := normal(a=(rows, columns), b=(rows, columns)),
        Work(streamed_bytes=3 * inputs["a"].nbytes),
        einloom=partial(five_ops, el),
        numpy=partial(five_ops, np),
        torch=five_ops,
        jax=lambda jax, a, b: five_ops(jax.numpy, a, b),
        onnx=lambda node: [
            node("Mul", ["a", "b"], ["p"]),
            node("Add", ["p", "a"], ["q"]),
            node("Tanh", ["q"], ["r"]),
            node("Mul", ["r", "b"], ["s"]),
            node("Sub", ["s", "a"], ["y"]),
        ],
    )


def attend(einsum: Function, softmax: Function, q: Any, k: Any, v: Any) -> Any:
    scores = einsum("hqd,hkd->hqk", q, k) / math.sqrt(q.shape[-1])
    return einsum("hqk,hkd->hqd", softmax(scores, axis=-1), v)


def attention(heads: int, length: int, depth: int) -> Contest:
    shape = heads, length, depth
    return contest(
        normal(q=shape, k=shape, v=shape),
        Work(4 * heads * length * length * depth),
        einloom=partial(attend, el.einsum, el.softmax),
        numpy=lambda q, k, v: scipy.special.softmax(q @ k.mT / math.sqrt(depth), axis=-1) @ v,
        # PyTorch's fused kernel needs a batch axis.
        torch=lambda torch, q, k, v: torch.nn.functional.scaled_dot_product_attention(
            q[None], k[None], v[None]
        )[0],
        jax=lambda jax, *operands: attend(jax.numpy.einsum, jax.nn.softmax, *operands),
        onnx=lambda node: [
            node("Constant", [], ["scale"], value_float=1 / math.sqrt(depth)),
            node("Transpose", ["k"], ["t"], perm=(0, 2, 1)),
            node("MatMul", ["q", "t"], ["products"]),
            node("Mul", ["products", "scale"], ["scores"]),
            node("Softmax", ["scores"], ["p"]),
            node("MatMul", ["p", "v"], ["y"]),
        ],
    )


def min_plus_product(a: Any, b: Any) -> Any:
    i, j, k = el.indices(3)
    c = el.full((a.shape[0], b.shape[1]), math.inf, dtype=a.dtype)
    c[i, j] = el.minimum(c[i, j], a[i, k] + b[k, j])
    return c


def min_plus(m: int, n: int, k: int) -> Contest:
    """ONNX Runtime is left out: it would write all M x N x K sums, as eager PyTorch does."""
    return contest(
        normal(a=(m, k), b=(k, n)),
        Work(2 * m * n * k, arithmetic="add and min"),
        einloom=min_plus_product,
        numpy=lambda a, b: np.stack([(row[:, None] + b).min(0) for row in a]),
        torch=lambda torch, a, b: (a[:, :, None] + b).amin(1),
        jax=lambda jax, a, b: (a[:, :, None] + b).min(1),
    )


def l1_distances(a: Any, b: Any) -> Any:
    i, j, k = el.indices(3)
    d = el.zeros((a.shape[0], b.shape[0]), dtype=a.dtype)
    d[i, j] += abs(a[i, k] - b[j, k])
    return d


def torch_l1(torch: Any, a: Any, b: Any) -> Any:
    """The compiler fuses the formula, but would only call `cdist`."""
    if torch.compiler.is_compiling():
        return (a[:, None] - b).abs().sum(-1)
    return torch.cdist(a, b, p=1)


def pairwise_l1(m: int, n: int, k: int) -> Contest:
    return contest(
        normal(a=(m, k), b=(n, k)),
        Work(3 * m * n * k, arithmetic="subtract, abs and add"),
        einloom=l1_distances,
        numpy=partial(cdist, metric="cityblock"),
        torch=torch_l1,
        jax=lambda jax, a, b: abs(a[:, None] - b).sum(-1),
    )


# Layers of ResNet and MobileNet.
CONVOLUTIONS = {
    "3x3, 64 channels, 56x56": Convolution(64, 64, 56, 3),
    "1x1, 64 to 256, 56x56": Convolution(64, 256, 56, 1),
    "7x7 stride 2, 224x224": Convolution(3, 64, 224, 7, stride=2),
    "depthwise 3x3, 128, 56x56": Convolution(128, 128, 56, 3, depthwise=True),
}

ROWS = [
    Row("linear + bias + GELU 128x3072x768", partial(linear, 128, 3072, 768), 1.05, Goal(1.3)),
    Row("softmax 4096x1024", partial(softmax, 4096, 1024), 1.0, Goal(share=0.9)),
    Row("layer norm 4096x1024", partial(layer_norm, 4096, 1024), 1.0, Goal(share=0.9)),
    Row("five elementwise ops 4096x1024", partial(chain, 4096, 1024), 1.0, Goal(share=0.9)),
    *(
        Row(f"conv {layout} {name}", replace(layer, layout=layout).contest, 0.9, Goal(1.15), "conv")
        for layout in ("NCHW", "NHWC")
        for name, layer in CONVOLUTIONS.items()
    ),
    Row("attention 12x512x64", partial(attention, 12, 512, 64), 1.0, Goal(1.5)),
    Row("min-plus 1024x1024x256", partial(min_plus, 1024, 1024, 256), 2, Goal(share=0.8)),
    Row("pairwise L1 1024x1024x256", partial(pairwise_l1, 1024, 1024, 256), 2, Goal(share=0.8)),
    Row("first call of linear + bias + GELU", partial(first_call, 128, 3072, 768), 0.5, Goal(2)),
]
