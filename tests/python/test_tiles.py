"""Products in the tiles of every target, past each cache block and at every ragged edge."""

import itertools

import numpy as np
import pytest
from arrays import COMPLEX, assert_same, scrambled, small

import einloom as el
from tests.fuzz.programs.generate import TILES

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
        if mix not in MIXES[:3]:
            operands = [scrambled(each, rng) for each in operands]
        assert_same(el.einsum(spec, *operands, out_dtype=mix[2]), expected(spec, operands, mix[2]))


@pytest.mark.parametrize(
    ("tiles", "left", "right", "spec"),
    [
        ("x86-64-v3-vnni", "int8", "int8", "mk,kn->mn"),
        ("x86-64-v4-vnni", "uint8", "uint8", "km,nk->mn"),
        ("x86-64-v4-vnni", "int8", "int8", "mk,nk->nm"),
        ("x86-64-v3-vnni", "uint16", "int16", "mk,kn->mn"),
        ("aarch64-dotprod", "uint8", "int8", "km,kn->mn"),
        ("aarch64-dotprod", "int8", "uint8", "mk,nk->mn"),
    ],
)
def test_integers_whose_signs_suit_no_instruction(configure, tiles, left, right, spec):
    configure(tiles=tiles)
    rng, sizes = np.random.default_rng(0), {"m": 61, "n": 83, "k": 2309}
    a, b = (
        rng.integers(0, 1 << 16, [sizes[label] for label in term]).astype(name)
        for term, name in zip(spec.split("->")[0].split(","), (left, right), strict=True)
    )
    exact = expected(spec, [a, b], "int32")
    assert_same(el.einsum(spec, a, b, out_dtype="int32"), exact)
    assert_same(el.jit(lambda x: el.einsum(spec, x, b, out_dtype="int32"))(a), exact)


@pytest.mark.parametrize("tiles", ["x86-64-v3", "x86-64-v4"])
def test_rows_that_are_a_page_apart(configure, tiles):
    configure(tiles=tiles)
    a, b = small((53, 1024)), small((1024, 30))
    assert_same(el.matmul(a, b), a @ b)


@pytest.mark.parametrize("mix", MIXES[:3], ids="-".join)
def test_every_edge_of_a_dynamic_kernel(configure, mix):
    rng = np.random.default_rng(0)
    for _ in range(300):
        m, n, k = rng.integers(0, [30, 70, 40])
        a, b = small((m, k), mix[0], rng), small((k, n), mix[1], rng)
        assert_same(el.matmul(a, b, out_dtype=mix[2]), expected("mk,kn", [a, b], mix[2]))
