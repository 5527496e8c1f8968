"""Random matrix products, einsums and convolutions."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any

import numpy as np

import einloom as el
from benchmarks import frameworks
from benchmarks.convolution import Convolution
from benchmarks.product import Product, bf16, f16, f32, f64, i8, i32, u8
from benchmarks.row import Call, Contest, Row
from benchmarks.sweep import draw
from benchmarks.sweep.draw import MOST_ELEMENTS, MOST_OPERATIONS, TOLERANCES, TYPE_NAMES

# The types of both operands and of the result.
TYPE_MIXES = [
    (f64, f64, f64),
    (f32, f64, f64),
    (i8, i8, i32),
    (u8, i8, i32),
    (bf16, bf16, f32),
    (bf16, bf16, bf16),
    (f16, f16, f32),
    (f16, f16, f16),
    (f32, bf16, f32),
    (f32, f16, f32),
    (f32, i8, f32),
]
# Past this, a peer's plain loops are far behind its own BLAS, and would only cost time.
MOST_OPERATIONS_WITHOUT_BLAS = 2e7


def _product(random: Random, types: tuple[Any, Any, Any], batched: bool = False) -> Row:
    def fits(m: int, n: int, k: int, batch: int = 1) -> bool:
        elements, operations = batch * max(m * n, m * k, k * n), 2 * batch * m * n * k
        return elements <= MOST_ELEMENTS and operations <= MOST_OPERATIONS

    m, n, k, *batch = draw.sizes(random, 3 + batched, fits)
    product = Product(m, n, k, *types)
    left = draw.operand(random, (*batch, m, k), product.a)
    right = draw.operand(random, (*batch, k, n), product.b)
    dynamic = draw.is_dynamic(random)

    def contest() -> Contest:
        a, b = draw.arrays([left, right])
        peers: dict[str, Callable[[], Call]] = {
            "NumPy": partial(product.numpy, a, b),
            "PyTorch": partial(product.torch_widened, a, b),
        }
        is_narrow = product.a == product.b == product.out != product.blas_type
        if is_narrow and 2 * a.size * n <= MOST_OPERATIONS_WITHOUT_BLAS:
            peers["PyTorch narrow"] = partial(product.torch_narrow, a, b)
        multiply = partial(el.matmul, out_dtype=product.out)
        axes = ["bmk", "bkn"] if batched else ["mk", "kn"]
        return Contest(
            draw.compiled(multiply, [a, b], axes, dynamic),
            peers,
            lambda: a.astype(f64) @ b.astype(f64),
            TOLERANCES[product.out],
        )

    return Row(draw.named(f"{left} @ {right} to {TYPE_NAMES[product.out]}", dynamic), contest)


def matmul(random: Random) -> Row:
    return _product(random, (f32, f32, f32))


def mixed(random: Random) -> Row:
    return _product(random, random.choice(TYPE_MIXES))


def batched(random: Random) -> Row:
    return _product(random, (f32, f32, f32), batched=True)


def _subscripts(random: Random) -> tuple[list[str], str]:
    """Each index is in two or more of the operands and the result."""
    while True:
        terms = [""] * random.choice([3, 3, 3, 4])
        for index in "abcdefg"[: random.randint(3, 7)]:
            for holder in random.sample(range(len(terms)), random.choice([2, 2, 2, 2, 3])):
                terms[holder] += index
        *inputs, output = ("".join(random.sample(term, len(term))) for term in terms)
        if all(inputs):
            return inputs, output


def einsum(random: Random) -> Row:
    inputs, output = _subscripts(random)
    spec, indices = f"{','.join(inputs)}->{output}", sorted(set("".join(inputs)))

    def fits(*drawn: int) -> bool:
        extent = dict(zip(indices, drawn, strict=True))
        elements = max(math.prod(map(extent.__getitem__, term)) for term in (*inputs, output))
        return elements <= MOST_ELEMENTS / 2 and 2 * math.prod(drawn) <= MOST_OPERATIONS

    extents = dict(zip(indices, draw.sizes(random, len(indices), fits), strict=True))
    operands = [draw.operand(random, [extents[index] for index in term]) for term in inputs]
    dynamic = draw.is_dynamic(random)

    def contest() -> Contest:
        import torch

        arrays = draw.arrays(operands)
        # With room for any intermediate, where NumPy's default would give up on BLAS.
        path = np.einsum_path(spec, *arrays, optimize=("optimal", 2**40))[0]
        peers: dict[str, Callable[[], Call]] = {
            "NumPy": lambda: partial(np.einsum, spec, *arrays, optimize=path),
            "PyTorch": partial(frameworks.torch_call, partial(torch.einsum, spec), *arrays),
        }
        if 2 * math.prod(extents.values()) <= MOST_OPERATIONS_WITHOUT_BLAS:
            peers["NumPy loops"] = lambda: partial(np.einsum, spec, *arrays)
        return Contest(
            draw.compiled(partial(el.einsum, spec), arrays, inputs, dynamic),
            peers,
            lambda: np.einsum(spec, *(x.astype(f64) for x in arrays), optimize=path),
            TOLERANCES[f32],
        )

    return Row(draw.named(f"{spec} of {', '.join(map(str, operands))}", dynamic), contest)


def _layer(random: Random) -> Convolution:
    while True:
        channels, depthwise = draw.size(random, 1024), random.random() < 0.2
        layer = Convolution(
            channels,
            filters=channels if depthwise else draw.size(random, 1024),
            size=draw.size(random, 256) + 3,
            window=random.choice([3, 3, 5, 7] if depthwise else [1, 1, 3, 3, 3, 5, 7]),
            stride=random.choice([1, 1, 2]),
            depthwise=depthwise,
            layout=random.choice(["NCHW", "NHWC"]),
            batch=draw.size(random, 16),
        )
        pixels = layer.batch * layer.size**2
        # The check copies every window.
        elements = pixels * max(channels * layer.window**2 / 2, layer.filters)
        if elements <= MOST_ELEMENTS and layer.operations <= MOST_OPERATIONS:
            return layer


def convolution(random: Random) -> Row:
    """The weights are constants, and only the batch can be dynamic."""
    layer, dynamic = _layer(random), draw.is_dynamic(random)

    def contest() -> Contest:
        x, w = layer.operands()
        call = draw.compiled(layer.einloom(w), [x], ["n..."], dynamic)
        return replace(layer.contest(), einloom=call, tolerance=TOLERANCES[f32])

    name = (
        f"{layer.layout} {'depthwise ' * layer.depthwise}{layer.window}x{layer.window} "
        f"stride {layer.stride}, {layer.channels} to {layer.filters} channels, "
        f"{layer.batch} of {layer.size}x{layer.size}"
    )
    return Row(draw.named(name, dynamic), contest)
