"""Each op of linalg, as MLIR text, on the tuned path and on plain loops."""

import numpy as np
import pytest
import scipy.special
from arrays import assert_same, small
from programs import check, function, named

import einloom as el

pytestmark = pytest.mark.usefixtures("lowering")


X, Y = small((5, 19)) + np.float32(3.5), small((19, 5)).T.copy() - np.float32(0.25)
INTS = small((5, 19), "int32") * 1000
ELEMENTWISE = {
    "abs": (np.abs(Y), Y),
    "add": (X + Y, X, Y),
    "ceil": (np.ceil(Y), Y),
    "copy": (Y.astype("int32"), Y),
    "div": (X / Y, X, Y),
    "div_unsigned": (INTS.view("uint32") // 7, INTS, np.full_like(INTS, 7)),
    "erf": (scipy.special.erf(Y), Y),
    "exp": (np.exp(Y), Y),
    "fill": (np.full_like(X, 7), np.float32(7)),
    "floor": (np.floor(Y), Y),
    "log": (np.log(X), X),
    "max": (np.maximum(X, Y), X, Y),
    "min": (np.minimum(INTS, -INTS), INTS, -INTS),
    "mul": (X * Y, X, Y),
    "negf": (-Y, Y),
    "powf": (X**Y, X, Y),
    "reciprocal": (1 / Y, Y),
    "round": (np.floor(X + 0.5), X),
    "rsqrt": (1 / np.sqrt(X), X),
    "select": (np.where(Y > 0, X, Y), Y > 0, X, Y),
    "sqrt": (np.sqrt(X), X),
    "square": (Y * Y, Y),
    "sub": (X - Y, X, Y),
    "tanh": (np.tanh(Y), Y),
}


@pytest.mark.parametrize("op", ELEMENTWISE)
def test_elementwise(op):
    named(op, *ELEMENTWISE[op], tolerance=2e-6)


def affine_maps(spec):
    terms = spec.replace("->", ",").split(",")
    loops = ", ".join(dict.fromkeys(terms[-1] + "".join(terms)))
    maps = ", ".join(f"affine_map<({loops}) -> ({', '.join(term)})>" for term in terms)
    return f"indexing_maps = [{maps}]"


def test_elementwise_by_kind_with_a_broadcast():
    kind = f"kind=#linalg.elementwise_kind<sub> {affine_maps('ij,j->ij')}"
    named("elementwise", X - Y[0], X, Y[0], attributes=kind)


SIZES = {"m": 29, "n": 37, "k": 43, "b": 3, "p": 4, "q": 8, "s": 2}
CONTRACTIONS = [
    ("dot", "k,k->", False),
    ("matvec", "mk,k->m", False),
    ("vecmat", "k,kn->n", False),
    ("matmul", "mk,kn->mn", False),
    ("matmul", "km,nk->mn", True),
    ("batch_matvec", "bmk,bk->bm", False),
    ("batch_vecmat", "bk,bkn->bn", False),
    ("batch_matmul", "bmk,bkn->bmn", False),
    ("batch_matmul", "bkm,kn->bmn", True),
    ("batch_reduce_matmul", "bmk,bkn->mn", False),
    ("mmt4d", "mkps,nkqs->mnpq", False),
    ("batch_mmt4d", "bmkps,bnkqs->bmnpq", False),
    ("contract", "skbm,nbsk->nmb", True),
]


@pytest.mark.parametrize("types", [("float32", "float32"), ("int8", "int32")], ids="-".join)
@pytest.mark.parametrize(("op", "spec", "with_maps"), CONTRACTIONS)
def test_contraction_adds_to_its_init(op, spec, with_maps, types):
    a, b, init = (
        small(tuple(SIZES[label] for label in term), name)
        for term, name in zip(spec.replace("->", ",").split(","), (types[0], *types), strict=True)
    )
    expected = np.asarray(init + np.einsum(spec, a.astype(init.dtype), b.astype(init.dtype)))
    named(op, expected, a, b, init=init, attributes=affine_maps(spec) * with_maps)


def test_text_keeps_the_casts_that_it_spells():
    a = small((9, 9), "int8")
    unsigned = a.view("uint8").astype("int32")
    cast = "{cast = #linalg.type_fn<cast_unsigned>}"
    named("matmul", 1 + unsigned @ unsigned, a, a, attributes=cast)
    named("copy", np.int32([0, -1]), np.bool_([0, 1]))


@pytest.mark.parametrize("batch", [(), (3,)])
def test_quantized_matmul(batch):
    a, b = small((*batch, 13, 21), "int8"), small((*batch, 21, 18), "int8")
    op = "quantized_batch_matmul" if batch else "quantized_matmul"
    named(op, 1 + (a - np.int32(5)) @ (b + np.int32(2)), a, b, np.int32(5), np.int32(-2))


def test_fill_rng():
    def mixed(value):
        return (value * 1103515245 + 12345).astype("int32")

    i, j = np.indices((4, 5), "int64")
    noise = mixed(j + mixed(i + 7)).astype("float64")
    expected = ((noise + 2147483647.0) * (2 * 2.3283064e-10) - 1).astype("float32")
    named("fill_rng_2d", expected, np.float64(-1), np.float64(1), np.int32(7), tolerance=1e-6)


def test_transpose_broadcast_map_and_reduce():
    x = small((7, 5, 19))
    check(
        """%t = linalg.transpose ins(%x : $x) outs(%ti : $t) permutation = [2, 0, 1]
           %b = linalg.broadcast ins(%row : $row) outs(%x : $x) dimensions = [0, 2]
           %m = linalg.map { arith.subf } ins(%x, %b : $x, $x) outs(%x : $x)
           %r = linalg.reduce { arith.maximumf } ins(%m : $x) outs(%row : $row) dimensions = [0, 2]
        """,
        {
            "t": x.transpose(2, 0, 1),
            "m": x - X[:, :1],
            "r": np.maximum((x - X[:, :1]).max((0, 2)), X[:, 0]),
        },
        x=x,
        row=X[:, 0].copy(),
        ti=np.zeros((19, 7, 5), "float32"),
    )


@pytest.mark.parametrize("axis", [0, 1])
def test_softmax(axis):
    x = small((301, 203)) * 40
    body = f"%r = linalg.softmax dimension({axis}) ins(%x : $x) outs(%x : $x) -> $r"
    check(body, scipy.special.softmax(x, axis), tolerance=1e-6, x=x)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(
    ("name", "start", "bits"),
    [("max", -np.inf, "0xFF800000"), ("min", 1, "1.0"), ("max", np.nan, "0x7FC00000")],
)
def test_an_extreme_that_skips_nan(name, start, bits, axis):
    x = small((203, 203))
    x[::3, ::5] = x[7] = x[:, 7] = np.nan
    body = f"""%start = arith.constant {bits} : f32
        %init = linalg.fill ins(%start : f32) outs(%y : $r) -> $r
        %r = linalg.reduce {{ arith.{name}numf }} ins(%x : $x) outs(%init : $r)
            dimensions = [{axis}]"""
    check(body, getattr(np, f"f{name}").reduce(x, axis, initial=start), x=x, y=x[0].copy())


def test_generic_argmax_with_two_results():
    x = np.random.default_rng(0).standard_normal((503, 301), "float32")
    check(
        """%v, %at = linalg.generic {"""
        + affine_maps("ij,i->i")
        + """, iterator_types = ["parallel", "reduction"]}
               ins(%x : $x) outs(%lowest, %none : $v, $at) {
           ^bb0(%e: f32, %best: f32, %where: i64):
             %j = linalg.index 1 : index
             %j64 = arith.index_cast %j : index to i64
             %better = arith.cmpf ogt, %e, %best : f32
             %b = arith.select %better, %e, %best : f32
             %w = arith.select %better, %j64, %where : i64
             linalg.yield %b, %w : f32, i64
           } -> ($v, $at)""",
        {"v": x.max(1), "at": x.argmax(1)},
        x=x,
        lowest=np.full(503, -np.inf, "float32"),
        none=np.full(503, -1),
    )


@pytest.mark.parametrize(("times", "plus"), [("mulf", "addf"), ("addf", "minimumf")])
def test_generic_contraction_over_a_semiring(times, plus):
    a, b, init = small((67, 131)), small((53, 131)), small((67, 53))
    tropical = np.minimum(init, (a[:, None] + b).min(2))
    check(
        f"""%r = linalg.generic {{{affine_maps("mk,nk->mn")},
                iterator_types = ["parallel", "parallel", "reduction"]}}
                ins(%a, %b : $a, $b) outs(%o : $o) {{
            ^bb0(%x: f32, %y: f32, %acc: f32):
              %p = arith.{times} %y, %x : f32
              %s = arith.{plus} %p, %acc : f32
              linalg.yield %s : f32
            }} -> $r""",
        init + a @ b.T if plus == "addf" else tropical,
        a=a,
        b=b,
        o=init,
    )


def test_generic_reduction_whose_order_matters():
    x = small((3, 40000), "int32")
    expected = np.zeros(3, "int32")
    for column in x.T:
        expected = expected * 3 + column
    check(
        """%three = arith.constant 3 : i32
           %r = linalg.reduce ins(%x : $x) outs(%o : $o) dimensions = [1] (%e: i32, %acc: i32) {
             %scaled = arith.muli %acc, %three : i32
             %next = arith.addi %scaled, %e : i32
             linalg.yield %next : i32
           }""",
        expected,
        x=x,
        o=np.zeros(3, "int32"),
    )


def test_generic_with_affine_subscripts_and_a_gather():
    table, indices = small((11,)), np.arange(20) * 7 % 11
    check(
        """%r = linalg.generic {iterator_types = ["parallel"],
               indexing_maps = [affine_map<(i) -> (2 * i + 1)>, affine_map<(i) -> (i)>]}
               ins(%indices : $indices) outs(%o : $o) {
           ^bb0(%at: i64, %unused: f32):
             %i = arith.index_cast %at : i64 to index
             %e = tensor.extract %table[%i] : $table
             linalg.yield %e : f32
           } -> $r""",
        table[indices[1::2]],
        table=table,
        indices=indices,
        o=np.zeros(10, "float32"),
    )


@pytest.mark.parametrize(
    ("subscript", "count"), [("(i - 5) mod 8", 40), ("(i + 9) mod 8", 3), ("(i * 6) mod 8", 20)]
)
def test_generic_with_a_remainder_needs_only_what_it_reads(subscript, count):
    at = eval(subscript.replace("mod", "%"), {"i": np.arange(count)})
    x, y = np.arange(at.max() + 1, dtype="float32"), np.zeros(count, "float32")
    body = f"""%r = linalg.generic {{iterator_types = ["parallel"],
                   indexing_maps = [affine_map<(i) -> ({subscript})>, affine_map<(i) -> (i)>]}}
                   ins(%x : $x) outs(%y : $y) {{
                 ^bb0(%in: f32, %out: f32):
                   linalg.yield %in : f32
               }} -> $r"""
    main = el.compile(function("main", body, {"x": x, "y": y}, {"r": y}, dynamic=True))["main"]
    assert_same(main(x, y), x[at])
    with pytest.raises(ValueError, match="its subscripts run from"):
        main(x[:-1], y)


def test_pack_and_unpack_with_padding():
    x = small((13, 10))
    padded = np.pad(x, [(0, 3), (0, 2)], constant_values=9)
    packed = padded.reshape(4, 4, 4, 3).transpose(2, 0, 3, 1)
    tiling = "outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [3, 4]"
    check(
        f"""%nine = arith.constant 9.0 : f32
            %e = tensor.empty() : tensor<4x4x3x4xf32>
            %t = linalg.pack %x padding_value(%nine : f32) {tiling} into %e
                : $x -> tensor<4x4x3x4xf32>
            %p = tensor.cast %t : tensor<4x4x3x4xf32> to $p
            %tiles = tensor.cast %other : $other to tensor<4x4x3x4xf32>
            %u = linalg.unpack %tiles {tiling} into %x : tensor<4x4x3x4xf32> -> $x""",
        {"p": packed, "u": -x},
        x=x,
        other=-packed.copy(),
    )
