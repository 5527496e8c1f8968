"""Seeded random programs agree with NumPy and with the plain-loops lowering.

A program is a list of assignments. Its values stay small integers, so every order of summation
gives the same bits.
"""

import random

import numpy as np
import pytest
from arrays import assert_same, scrambled, small
from comparisons import run

import einloom as el

SIZES = [1, 2, 3, 5, 8, 17, 33]
LARGEST_VALUE = 2000  # 33 * 33 products of two of them would not be exact, and are not kept
LARGEST_SIZE = 40_000

TEMPLATES = [
    "{x} + {y}",
    "{x} * {y}",
    "{x} - 2 * {y}",
    "xp.maximum({x}, {y})",
    "abs({x}) % 5",
    "xp.where({x} > {y}, {x}, -1)",
    "xp.astype({x} > 0, {x}.dtype)",
    "{x}[..., None] + {y}",
    "{x} - xp.max({x}, axis={axis}, keepdims=True)",
    "{x} * xp.sum({x}, axis={axis}, keepdims=True, dtype={x}.dtype)",
    "xp.sum({x}, axis={axis}, dtype={x}.dtype)",
    "xp.min({x}, axis={axis})",
    "xp.astype(xp.argmax({x}, axis={axis}), {x}.dtype)",
    "{x} @ {y}",
    "{x} @ {y}.mT",
    "{x}.mT @ {y}",
    "xp.einsum('...ij,...ij->...j', {x}, {y})",
    "xp.moveaxis({x}, {axis}, 0)",
    "{x}[{cut}]",
    "{x}[..., {cut}]",
    "{x}[1:] - {x}[:-1]",
    "{x}[-1]",
    "xp.reshape({x}, (-1, {x}.shape[-1]))",
    "xp.concat([{x}, {y}], axis={axis})",
    "xp.pad({x}, (1, 2), constant_values=1)",
    "xp.roll({x}, 2, axis={axis})",
]


def generate(seed):
    """The arguments, and the statements that NumPy accepts for them."""
    rng = random.Random(seed)
    dtype = rng.choice(["float32", "float32", "float64", "int32"])
    m, n, k = rng.sample(SIZES, 3)
    shapes = [(m, k), (k, n), (n,), (rng.choice(SIZES[:4]), m, n)]
    arrays = [small(shape, dtype, np.random.default_rng(seed)) for shape in shapes]
    values, statements = {f"v{i}": array for i, array in enumerate(arrays)}, []
    while len(statements) < 8:
        names = list(values)
        text = rng.choice(TEMPLATES).format(
            x=rng.choice(names[-3:]),
            y=rng.choice(names),
            axis=rng.choice([0, 1, -1]),
            cut=rng.choice(["1:", ":-1", "::2", "::-1", "1:4", "-3::-2"]),
        )
        try:
            value = np.asarray(eval(text, {"xp": np, **values}))
        except (ValueError, IndexError, TypeError):
            continue
        if value.ndim and 0 < value.size <= LARGEST_SIZE and abs(value).max() <= LARGEST_VALUE:
            statements.append(f"v{len(values)} = {text}")
            values[f"v{len(values)}"] = value
    return arrays, statements, [*rng.sample(list(values)[4:-1], 2), list(values)[-1]]


@pytest.mark.parametrize("seed", range(40))
def test_program(seed, configure):
    arrays, statements, results = generate(seed)
    print(*(array.shape for array in arrays), *statements, results, sep="\n")

    def program(xp, *arrays):
        names = {"xp": xp} | {f"v{i}": array for i, array in enumerate(arrays)}
        exec("\n".join(statements), names)
        return [names[name] for name in results]

    def check(actual, *arrays):
        for result, wanted in zip(actual, program(np, *arrays), strict=True):
            assert_same(result, wanted)

    kernel = el.jit(lambda *arrays: program(el, *arrays))
    check(kernel(*arrays), *arrays)

    # Other sizes, which makes them dynamic, and other strides.
    rng = np.random.default_rng(seed)
    others = [small([n + 4 * (n > 3) for n in a.shape], a.dtype.name) for a in arrays]
    others = [scrambled(each, rng) if seed % 2 else each for each in others]
    try:
        program(np, *others)
    except ValueError:
        with pytest.raises(ValueError):
            kernel(*others)
    else:
        check(kernel(*others), *others)

    configure(reference=True)
    check(run(kernel.__wrapped__, *arrays), *arrays)
