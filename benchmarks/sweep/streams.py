"""Random reductions and elementwise chains, which memory bounds more than arithmetic does."""

import math
from collections.abc import Callable
from functools import partial
from random import Random
from typing import Any

import numpy as np
import scipy.special

import einloom as el
from benchmarks import frameworks
from benchmarks.product import f32, f64, i32
from benchmarks.row import Contest, Row
from benchmarks.sweep import draw
from benchmarks.sweep.draw import MOST_ELEMENTS, TOLERANCES

AXES = "abcd"
FLOATS: list[np.dtype[Any]] = [f32, f32, f32, f64]

# Einloom, NumPy and PyTorch all have these names.
UNARY = ["abs", "exp", "negative", "square", "tanh"]
BINARY = ["add", "add", "subtract", "multiply", "multiply", "maximum"]


def _shape(random: Random, most_elements: int) -> tuple[int, ...]:
    rank = random.choice([1, 2, 2, 2, 2, 3, 3, 3, 4, 4])
    return draw.sizes(random, rank, lambda *shape: math.prod(shape) <= most_elements)


def reduction(random: Random) -> Row:
    name = random.choice(["sum", "sum", "sum", "max", "max", "mean", "var", "argmax", "softmax"])
    dtype = random.choice([*FLOATS, i32] if name in ("sum", "max", "argmax") else FLOATS)
    operand = draw.operand(random, _shape(random, MOST_ELEMENTS), dtype)
    rank = len(operand.shape)
    axis: Any = random.randrange(rank)
    if name not in ("argmax", "softmax") and rank > 1 and random.random() < 0.3:
        axis = tuple(sorted(random.sample(range(rank), random.randint(2, rank))))
    dynamic = draw.is_dynamic(random)

    def contest() -> Contest:
        import torch

        x = operand.array(0)
        with_numpy = partial(getattr(scipy.special if name == "softmax" else np, name), axis=axis)
        unlike_numpy: dict[str, Any] = {"max": torch.amax, "var": partial(torch.var, correction=0)}
        with_torch = partial(unlike_numpy.get(name, getattr(torch, name)), dim=axis)
        return Contest(
            draw.compiled(partial(getattr(el, name), axis=axis), [x], [AXES[:rank]], dynamic),
            {
                "NumPy": lambda: partial(with_numpy, x),
                "PyTorch": partial(frameworks.torch_call, with_torch, x),
            },
            lambda: with_numpy(x.astype(f64)),
            0 if name == "argmax" else TOLERANCES[dtype],
        )

    return Row(draw.named(f"{name} over {axis} of {operand}", dynamic), contest)


def _chain(library: Any, steps: list[str]) -> Callable[..., Any]:
    """Each binary step takes the next operand."""
    functions = [(getattr(library, step), step in BINARY) for step in steps]

    def apply(value: Any, *others: Any) -> Any:
        rest = iter(others)
        for function, is_binary in functions:
            value = function(value, next(rest)) if is_binary else function(value)
        return value

    return apply


def elementwise(random: Random) -> Row:
    shape, dtype = _shape(random, MOST_ELEMENTS // 2), random.choice(FLOATS)
    binary = random.choices(BINARY, k=random.randint(0, 3))
    steps = binary + random.sample(UNARY, random.randint(0 if binary else 1, 2))
    random.shuffle(steps)
    # A dot is an axis that the operand is broadcast along.
    axes = [AXES[: len(shape)]]
    axes += ["".join(random.choice([name, name, "."]) for name in axes[0]) for _ in binary]
    extents = {".": 1, **dict(zip(axes[0], shape, strict=True))}
    operands = [draw.operand(random, [extents[name] for name in each], dtype) for each in axes]
    dynamic = draw.is_dynamic(random)

    def contest() -> Contest:
        import torch

        arrays = draw.arrays(operands)
        return Contest(
            draw.compiled(_chain(el, steps), arrays, axes, dynamic),
            {
                "NumPy": lambda: partial(_chain(np, steps), *arrays),
                "PyTorch": partial(frameworks.torch_call, _chain(torch, steps), *arrays),
            },
            lambda: _chain(np, steps)(*(x.astype(f64) for x in arrays)),
            TOLERANCES[dtype],
        )

    others = iter(operands[1:])
    words = [f"{step} {next(others)}" if step in BINARY else step for step in steps]
    return Row(draw.named(", ".join([str(operands[0]), *words]), dynamic), contest)
