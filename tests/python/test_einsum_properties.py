"""Seeded random contractions, against NumPy and against the plain-loops lowering."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from arrays import ALL, COMPLEX, COMPUTE, assert_same, misaligned, scrambled, small

import einloom as el

_TARGETS = Path(__file__).parents[2] / "runtime/abi/targets.h"
TILES = re.findall(r'\{"([\w-]+)", k', _TARGETS.read_text())

# Operand types and the result type: the mixes that have a tuned path, and some that are odd.
MIXES = [
    ("float32", "float32", "float32"),
    ("float64", "float64", "float64"),
    ("int8", "int8", "int32"),
    ("uint8", "int8", "int32"),
    ("bfloat16", "bfloat16", "float32"),
    ("float16", "float16", "float16"),
    ("float32", "int8", "float32"),
    ("int16", "int4", "int64"),
    ("float8_e4m3fn", "bfloat16", "bfloat16"),
    ("complex64", "float32", "complex64"),
    ("int8", "uint8", "int8"),
]

# M, N and K: past one cache block in each dimension, then skinny in each.
PRODUCTS = [
    (131, 97, 613),
    (401, 67, 59),
    (37, 1109, 71),
    (1, 521, 307),
    (521, 1, 307),
    (7, 257, 1031),
    (257, 3, 401),
    (193, 211, 1),
    (1, 1, 70001),
]


def pick(rng, options):
    return options[rng.integers(len(options))]


def expected(spec, operands, result):
    """Exact in 64 bits for the small integers of `small`, then cast once."""
    wide = "complex128" if result in COMPLEX else "float64"
    exact = np.einsum(spec, *(x.astype(wide) for x in operands), optimize=True)
    if "int" in result:
        return np.asarray(exact).astype("int64").astype(result)
    with np.errstate(over="ignore"):
        return np.asarray(exact).astype(result)


def arrange(array, rng):
    """The array in a random layout. A broadcast one also changes its values."""
    kind = rng.integers(8)
    if kind == 0 and array.ndim:
        return np.broadcast_to(array[:1], array.shape)
    if kind == 1:
        return misaligned(array)
    return scrambled(array, rng) if kind < 5 else array


def random_spec(rng):
    terms = [
        "".join(rng.choice(list("abcde"), rng.integers(4), replace=rng.random() < 0.25))
        for _ in range(pick(rng, [1, 2, 2, 2, 3, 4]))
    ]
    if batched := rng.random() < 0.2:
        terms = ["..." + term for term in terms]
    if rng.random() < 0.2:
        return ",".join(terms)
    labels = sorted(set("".join(terms)) - {"."})
    kept = "".join(label for label in rng.permutation(labels) if rng.random() < 0.6)
    return ",".join(terms) + "->" + kept + "..." * batched


def random_shapes(spec, rng):
    sizes = {label: pick(rng, [0, 1, 1, 2, 2, 3, 3, 5, 5, 7, 7, 13, 17]) for label in "abcde."}
    shapes = []
    for term in spec.split("->")[0].replace("...", ".").split(","):
        own = {label: 1 if rng.random() < 0.1 else sizes[label] for label in term}
        shapes.append(tuple(own[label] for label in term))
    return shapes


def check(configure, tiles, spec, calls, result):
    """The first call gets a specialised kernel, and the others a dynamic one."""
    for options in {"tiles": tiles}, {"reference": True}:
        configure(**options)
        for operands in calls:
            described = [(x.dtype.name, x.shape, x.strides) for x in operands]
            try:
                actual = el.einsum(spec, *operands, out_dtype=result)
                assert_same(actual, expected(spec, operands, result))
            except Exception as error:
                error.add_note(f"{options} {spec!r} {described} -> {result}")
                raise


@pytest.mark.parametrize("seed", range(42))
def test_random_einsum(configure, seed):
    rng = np.random.default_rng(seed)
    spec, result = random_spec(rng), pick(rng, COMPUTE)
    allowed = [name for name in ALL if name not in COMPLEX or result in COMPLEX]
    types = [pick(rng, allowed) for _ in spec.split(",")]

    def operand(shape, name):
        values = small(shape, name, rng)
        # Negative numbers would cancel where `or` does not, or saturate in an unsigned type.
        if result == "bool" or (result[0] == "u" and "float" in name):
            values = np.array(abs(values.astype("float64"))).astype(name)
        return arrange(values, rng)

    calls = [list(map(operand, random_shapes(spec, rng), types)) for _ in range(2)]
    check(configure, TILES[seed % len(TILES)], spec, calls, result)


# The first three mixes each have a tile of their own; the others share the targets among them.
@pytest.mark.parametrize(
    ("mix", "tiles"),
    [*itertools.product(MIXES[:3], TILES), *zip(MIXES[3:], itertools.cycle(TILES[1:]))],
    ids=str,
)
def test_tiles_of_every_target(configure, mix, tiles):
    rng = np.random.default_rng([MIXES.index(mix), TILES.index(tiles)])
    spec = pick(rng, ["mk,kn->mn", "mk,nk->mn", "km,kn->mn", "mk,kn->nm", "bmk,bkn->bmn"])
    terms = spec.split("->")[0].split(",")
    configure(tiles=tiles)
    for index in rng.integers(3), *rng.permutation(len(PRODUCTS))[:2]:
        sizes = dict(zip("mnkb", (*PRODUCTS[index], 3), strict=True))
        operands = [
            small(tuple(sizes[label] for label in term), name, rng)
            for term, name in zip(terms, mix, strict=False)
        ]
        assert_same(el.einsum(spec, *operands, out_dtype=mix[2]), expected(spec, operands, mix[2]))


@pytest.mark.parametrize("seed", range(len(MIXES)))
def test_large_strided_contraction(configure, seed):
    rng = np.random.default_rng(seed)
    *types, result = MIXES[seed]
    # Extra indices of each kind: batch, row, column and summed.
    a, b, kept = (
        "".join(rng.permutation(list(labels)))
        for labels in pick(
            rng, [("mk", "kn", "mn"), ("bmkl", "bknl", "bmn"), ("imk", "jkn", "ijmn")]
        )
    )
    calls = []
    for _ in range(2):
        sizes = dict(zip("mnkbijl", (*pick(rng, PRODUCTS), 2, 3, 2, 2), strict=True))
        calls.append(
            [
                arrange(small(tuple(sizes[label] for label in term), name, rng), rng)
                for term, name in zip((a, b), types, strict=True)
            ]
        )
    check(configure, TILES[seed % len(TILES)], f"{a},{b}->{kept}", calls, result)


@pytest.mark.parametrize("mix", MIXES[:3], ids="-".join)
def test_every_edge_of_a_dynamic_kernel(configure, mix):
    rng = np.random.default_rng(0)
    for _ in range(300):
        m, n, k = rng.integers(0, [30, 70, 40])
        a, b = small((m, k), mix[0], rng), small((k, n), mix[1], rng)
        assert_same(el.matmul(a, b, out_dtype=mix[2]), expected("mk,kn", [a, b], mix[2]))
