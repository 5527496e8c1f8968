"""Known answers of einsum and matmul: notation, result types and accumulation."""

import numpy as np
import pytest
from arrays import assert_same, small

import einloom as el


def test_cases_that_other_libraries_got_wrong(lowering):
    assert el.matmul(np.array([1, 2, 3])[::-1], np.array([1, 0, 0])) == 3
    assert el.einsum("i,i->", np.array([2]), np.array([1, 3, 5])) == 18
    assert el.einsum("iij->ij", np.arange(8).reshape(2, 2, 2)).tolist() == [[0, 1], [6, 7]]
    assert el.matmul(np.uint8([250, 240]), np.int8([120, 110]), out_dtype=el.int32) == 56400
    assert_same(el.einsum("i->", np.ones(600, "bfloat16")), np.array(600, "bfloat16"))


@pytest.mark.parametrize(
    ("spec", "shapes"),
    [
        ("ba", [(2, 3)]),
        ("ii", [(3, 3)]),
        ("aB,BC", [(2, 3), (3, 4)]),
        (" i j , j -> i ", [(2, 3), (3,)]),
        ("...ij,...jk", [(5, 1, 2, 3), (4, 3, 2)]),
        ("i...i->...", [(3, 2, 3)]),
        ("i,j,k->kji", [(2,), (3,), (4,)]),
        ("ab,bc,cd,de,ea->", [(2, 3), (3, 4), (4, 5), (5, 6), (6, 2)]),
        (",".join(["i"] * 14), [(2,)] * 14),
    ],
)
def test_notation(spec, shapes):
    operands = [small(shape, "int64") for shape in shapes]
    assert_same(el.einsum(spec, *operands), np.einsum(spec, *operands))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((3,), (3,)),
        ((3,), (3, 4)),
        ((2, 3), (3,)),
        ((3,), (5, 3, 4)),
        ((5, 2, 3), (3,)),
        ((5, 1, 2, 3), (4, 3, 2)),
        ((2, 0), (0, 3)),
    ],
)
def test_matmul_shapes(a, b):
    assert_same(el.matmul(small(a), small(b)), small(a) @ small(b))


def test_long_chain_is_contracted_in_a_cheap_order(configure):
    # In the wrong order, either of the last two would need 4 TB in between.
    for rows, inner in (2, 3), (3, 2), (10**6, 2), (2, 10**6):
        a, b = np.ones((rows, inner), "float32"), np.ones((inner, rows), "float32")
        assert_same(el.einsum("ij,jk,kl->il", a, b, a), a * (rows * inner))


@pytest.mark.parametrize(
    ("a", "b", "result"),
    [
        ("bool", "bool", "bool"),
        ("int8", "uint8", "int16"),
        ("int64", "uint64", "float64"),
        ("int64", "float16", "float16"),
        ("int32", "bfloat16", "bfloat16"),
        ("float16", "bfloat16", "float32"),
        ("float64", "complex64", "complex128"),
        ("int4", "float32", "float32"),
    ],
)
def test_default_result_type(a, b, result):
    assert_same(el.matmul(np.ones(1, a), np.ones(1, b)), np.ones((), result))


def test_storage_types_need_a_result_type():
    x = np.array([7, -8], "int4")
    with pytest.raises(TypeError, match="out_dtype"):
        el.matmul(x, x)
    assert el.matmul(x, x, out_dtype=el.int32) == 113


def test_operands_are_cast_before_they_are_multiplied(lowering):
    assert el.matmul(np.float32([1.9, 2.9]), np.float32([3.9, 4.9]), out_dtype=el.int32) == 11
    assert el.matmul(np.int8([100, 100]), np.int8([2, 1])) == 300 - 256
    assert el.matmul(np.bool_([1, 1]), np.bool_([1, 1]), out_dtype=el.int8) == 2


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_narrow_floats_accumulate_in_float32(lowering, name):
    a, b = np.ones((40, 3000), name), np.ones((3000, 40), name)
    assert_same(el.matmul(a, b), np.full((40, 40), 3000).astype(name))


@pytest.mark.parametrize("a_type", ["int8", "uint8"])
@pytest.mark.parametrize("b_type", ["int8", "uint8"])
def test_bytes_at_their_limits_never_saturate(configure, a_type, b_type):
    rng = np.random.default_rng(0)
    a, b = (
        rng.choice([np.iinfo(name).min, np.iinfo(name).max], shape).astype(name)
        for name, shape in [(a_type, (67, 515)), (b_type, (515, 70))]
    )
    assert_same(el.matmul(a, b, out_dtype=el.int32), a.astype("int32") @ b.astype("int32"))


@pytest.mark.filterwarnings("ignore:invalid value")
def test_nan_and_infinity_reach_only_their_own_results(lowering):
    a, b = small((67, 131)), small((131, 53))
    a[66, 130], a[3, 0], b[130, 52] = np.nan, np.inf, -np.inf
    assert_same(el.matmul(a, b), (a[:, :, None] * b).sum(1))
