"""The programs that einsum, matmul and astype hand to the compiler."""

import itertools
import re

import numpy as np
import pytest

from einloom import _mlir, ir


def text(bytecode):
    return str(ir.Module.parse(bytecode, ir.Context()))


def einsum(spec, *shapes, types=None, out=None, sizes=None):
    operands = list(zip(shapes, types or ["float32"] * len(shapes), strict=True))
    return _mlir.einsum_program(spec, operands, out, sizes)


def steps(bytecode):
    """The name and the result's shape of each linalg op but the fills."""
    main = ir.Module.parse(bytecode, ir.Context()).body.operations[0]
    return [
        (op.operation.name.removeprefix("linalg."), tuple(op.results[0].type.shape))
        for op in main.regions[0].blocks[0]
        if op.operation.name.startswith("linalg.") and op.operation.name != "linalg.fill"
    ]


@pytest.mark.parametrize(
    ("spec", "types", "out", "names"),
    [
        ("mk,kn->mn", "float32 float32", None, "matmul"),
        ("km,nk->nm", "int8 int8", "int32", "matmul"),
        ("mk,kn->mn", "uint8 uint8", "int32", "matmul"),
        ("mk,kn->mn", "uint8 int8", "int32", "generic"),
        ("mk,kn->mn", "bool int8", None, "generic"),
        ("mk,kn->mn", "bfloat16 bfloat16", None, "matmul generic"),
        ("bmk,bnk->bmn", "float64 int32", None, "batch_matmul"),
        ("mk,k", "float32 float32", None, "matvec"),
        ("mk,k", "uint8 uint8", "int32", "generic"),
        ("k,kn", "complex64 complex64", None, "vecmat"),
        ("k,k", "int64 int64", None, "dot"),
    ],
)
def test_named_op_where_it_means_the_same(spec, types, out, names):
    shapes = [(4,) * len(term) for term in spec.split("->")[0].split(",")]
    program = einsum(spec, *shapes, types=types.split(), out=out)
    assert [name for name, _ in steps(program)] == names.split()


def test_signature_names_its_types():
    program = text(einsum("i,i->i", (None,), (None,), types=["uint8", "bool"]))
    assert re.findall(r'loom.dtype = "(\w+)"', program) == ["uint8", "bool", "uint8"]


def test_order_follows_the_sizes_of_the_call():
    def first_rank(sizes):
        return len(steps(einsum("ij,jk,kl,l", *[(None, None)] * 3, (None,), sizes=sizes))[0][1])

    assert first_rank([(99, 99), (99, 99), (99, 99), (99,)]) == 1
    chain = steps(einsum("ij,jk,kl", (2, 300), (300, 300), (300, 300)))
    assert [shape for _, shape in chain] == [(2, 300), (2, 300)]


def test_many_operands_keep_small_intermediates():
    letters = "abcdefghijklmnopqrstuvwxyz"
    terms = [letters[i : i + 2] for i in np.random.default_rng(0).permutation(25)]
    chain = steps(einsum(",".join(terms), *[(9, 9)] * 25))
    assert len(chain) == 24 and max(len(shape) for _, shape in chain) == 2


def test_lone_index_is_summed_first_when_it_saves_work():
    assert steps(einsum("ij,k->ik", (99, 99), (99,))) == [("generic", (99,)), ("generic", (99, 99))]
    assert len(steps(einsum("ij,k->ik", (3, 3), (3,)))) == 1


def test_only_a_one_that_broadcasts_becomes_static():
    dynamic = [(None,), (None,)]
    assert "(%arg0: tensor<1xf32>" in text(einsum("i,i", *dynamic, sizes=[(1,), (3,)]))
    programs = {einsum("i,i", *dynamic, sizes=[(n,), (n,)]) for n in (0, 1, 7)}
    assert programs == {einsum("i,i", *dynamic)}


@pytest.mark.parametrize(
    ("spec", "shapes", "message"),
    [
        (
            "mk,kn->mn",
            [(128, 768), (512, 64)],
            'einsum "mk,kn->mn": index k is 768 in operand 0 (128x768) '
            "but 512 in operand 1 (512x64)",
        ),
        ("ii", [(1, 3)], "index i is both 1 and 3 in operand 0 (1x3)"),
        ("...,...", [(2, 3), (4, 3)], "batch axis -2 is 2 in operand 0"),
        ("ij", [(2,)], 'operand 0 (2) has 1 dimension but "ij" names 2'),
        ("i,j", [(2,)], "expected 2 operands but got 1"),
        ("i->j", [(2,)], "index j of the result is in no operand"),
        ("i->ii", [(2,)], "index i is repeated in the result"),
        ("...i->i", [(2, 2)], "the result needs '...'"),
        ("......", [(2,)], "operand 0 has more than one '...'"),
        ("i->i->i", [(2,)], "the subscripts of the result have '-'"),
        ("é", [(2,)], "where a letter or '...' is expected"),
        ("," * 64, [()] * 65, "got 65 operands, but the limit is 64"),
        ("...", [(1,) * 33], "operand 0 has 33 dimensions, but the limit is 32"),
        (" " * 5000, [()], "5000 characters, but the limit is 4096"),
    ],
    ids=range(14),
)
def test_einsum_errors(spec, shapes, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        einsum(spec, *shapes)


def test_matmul_does_not_broadcast_the_inner_size():
    with pytest.raises(ValueError, match=r"inner size is 1 in operand 0 \(2x1\) but 3 in"):
        _mlir.matmul_program(((2, 1), "int8"), ((3, 2), "int8"))


def test_type_errors():
    with pytest.raises(TypeError, match="out_dtype"):
        einsum("i,i", (2,), (2,), types=["int4", "float8_e5m2"])
    with pytest.raises(TypeError, match="operand 1 is complex64"):
        einsum("i,i", (2,), (2,), types=["int8", "complex64"], out="float32")


def test_promotion_is_numpys_but_for_integers_with_floats():
    names = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
    for a, b in itertools.product([*names.split(), "complex64", "complex128"], repeat=2):
        kinds = {np.dtype(a).kind: a, np.dtype(b).kind: b}
        is_mixed = "f" in kinds and {"i", "u"} & set(kinds)
        assert _mlir.promote(a, b) == (kinds["f"] if is_mixed else np.promote_types(a, b).name)
    assert _mlir.promote("float16", "bfloat16") == "float32"
    assert _mlir.promote("int64", "uint64", "bfloat16") == "bfloat16"
