"""Kernels as operators of PyTorch and JAX: the cost of a call, of sharing cores, and training."""

from functools import partial
from typing import Any

import numpy as np

import einloom as el
from benchmarks import frameworks, gcn
from benchmarks.product import TOLERANCES, f32, random_array
from benchmarks.row import Call, Contest, Goal, Row

# Enough that the one change from kernel to operator, when they run apart, does not count.
ALTERNATIONS = 100


def double(x: Any) -> Any:
    return x + x


def empty_call(einloom: Call, peer: str, set_up: Any, x: Any) -> Contest:
    return Contest(einloom, {peer: set_up}, lambda: 2.0 * x, 0, bounded_memory=False)


def empty_call_in_torch() -> Contest:
    import torch

    import einloom.torch

    def custom_op() -> Call:
        define = torch.library.custom_op(
            "benchmark::double", mutates_args=(), schema="(Tensor x) -> Tensor"
        )
        return partial(define(double), torch.from_numpy(x))

    x = np.ones(1, f32)
    call = partial(einloom.torch.op(double), torch.from_numpy(x))
    return empty_call(call, "custom_op", custom_op, x)


def empty_call_in_jax() -> Contest:
    import einloom.jax

    x = np.ones(1, f32)
    call = frameworks.jax_call(einloom.jax.op(double), x)
    return empty_call(call, "JAX", partial(frameworks.jax_call, double, x), x)


def alternation() -> Contest:
    """The peer is the same calls in another order: all of one kind, and then all of the other."""
    import torch

    import einloom.torch

    shapes = (256, 192), (192, 256), (512, 256)
    a, b, x = (random_array(seed, shape, f32) for seed, shape in enumerate(shapes))
    kernel = frameworks.torch_call(einloom.torch.op(el.matmul), a, b)
    operator = frameworks.torch_call(torch.tanh, x)

    def together() -> Any:
        for _ in range(ALTERNATIONS):
            operator()
            result = kernel()
        return result

    def apart() -> Any:
        for _ in range(ALTERNATIONS):
            operator()
        for _ in range(ALTERNATIONS):
            result = kernel()
        return result

    peers = {"each alone": lambda: apart}
    return Contest(
        together, peers, lambda: np.float64(a) @ b, TOLERANCES[f32], bounded_memory=False
    )


ROWS = [
    Row("empty op, PyTorch", empty_call_in_torch, 1.5, Goal(4)),
    Row("empty op, JAX", empty_call_in_jax, 0.8, Goal(1)),
    Row(f"{ALTERNATIONS} x (150 us kernel, PyTorch op)", alternation, 0.85, Goal(1)),
    Row(f"GCN step, {gcn.GRAPH}, PyTorch", partial(gcn.contest, "torch"), 1.3, Goal(3)),
    Row(f"GCN step, {gcn.GRAPH}, JAX", partial(gcn.contest, "jax"), 1.3, Goal(3)),
]
