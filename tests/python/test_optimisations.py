"""Each optimisation happens where it should, and changes no result."""

import numpy as np
import pytest
from arrays import assert_same, small
from programs import check

import einloom as el

CONSTANTS = """
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0.0 : f32
"""


def compiled(function, *specs):
    """`function` of a namespace and arrays, compiled for `specs`."""
    module = el.compile(el.jit(lambda *arrays: function(el, *arrays)).lower(*specs))
    return module[next(iter(module))]


def emitted(stage, function, *specs):
    return el.jit(lambda *arrays: function(el, *arrays)).emit(stage, *specs)


def agrees(function, *arrays):
    assert_same(compiled(function, *arrays)(*arrays), function(np, *arrays))


# Functions of a matrix and a square one, with the number of kernels that each becomes.
FUSIONS = {
    "chain": (lambda xp, x, w: abs(x * 2 + 1) - x, 1),
    "cast": (lambda xp, x, w: xp.astype(x, "int32") @ xp.astype(w, "int32"), 1),
    "prologue": (lambda xp, x, w: (x + 1) @ (w * 2), 1),
    "epilogue": (lambda xp, x, w: xp.maximum(x @ w + w[0], 0), 1),
    "transposed epilogue": (lambda xp, x, w: (x @ w).T * 2, 1),
    "sum of a map": (lambda xp, x, w: xp.sum(x * x + 1, axis=0), 1),
    "reversed slice": (lambda xp, x, w: (x * 2)[::-2, 3:] + 1, 1),
    "new axis": (lambda xp, x, w: (x * 2)[:, None, :] + 1, 1),
    "two products": (lambda xp, x, w: x @ w + x @ w.T, 2),
    "broadcast sum": (lambda xp, x, w: x - xp.sum(x, axis=0), 2),
}


@pytest.mark.parametrize("name", FUSIONS)
def test_kernels_fuse(name):
    function, count = FUSIONS[name]
    x, w = small((29, 37)), small((37, 37))
    assert emitted("kernels", function, x, w).count("loom.kernel") == count
    agrees(function, x, w)


@pytest.mark.parametrize(("columns", "count"), [(500, 1), (512, 2)])
def test_the_rows_of_a_wide_product_are_computed_once(columns, count):
    def function(xp, x, w):
        return (x * 2 + 1) @ w

    x, w = small((29, 37)), small((37, columns))
    assert emitted("kernels", function, x, w).count("loom.kernel") == count
    agrees(function, x, w)


def test_fusion_keeps_the_rounding_of_astype():
    x = np.linspace(1, 2, 1001, dtype="float32")
    agrees(lambda xp, x: xp.astype(xp.astype(x, "float16"), "float32") - x, x)


def centre(xp, x):
    shifted = abs(x - xp.max(x, axis=-1, keepdims=True))
    return shifted - xp.sum(shifted, axis=-1, keepdims=True)


def attend(xp, x):
    return abs(centre(xp, x @ x[:, :96].mT) % 3) @ x[:, :96]


@pytest.mark.parametrize(("function", "shape"), [(centre, (509, 300)), (attend, (4, 512, 24))])
def test_rows_fuse_and_their_temporaries_are_never_whole(function, shape):
    x = small(shape)
    assert "loom.view" in emitted("loops", function, x)
    agrees(function, x)


def test_rows_fuse_at_any_size():
    kernel = compiled(centre, el.Spec(("rows", "columns"), "float32"))
    for shape in [(0, 5), (1, 1), (1, 70_001), (7, 33), (8, 8), (1031, 129)]:
        assert_same(kernel(small(shape)), centre(np, small(shape)))


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, x: (y := centre(xp, x)) + y[::-1],
        lambda xp, x: (y := centre(xp, x)) + y[:, ::-1],
        lambda xp, x: (y := centre(xp, x)) + y.T,
    ],
    ids=["other rows", "other columns", "transposed"],
)
def test_rows_do_not_fuse_past_what_they_read(function):
    agrees(function, small((256, 256)))


def test_rows_do_not_fuse_past_a_branch_that_yields_them():
    x = small((256, 256))
    body = """
        %square = arith.mulf %x, %x : $x
        %either = scf.if %c -> $x { scf.yield %square : $x } else { scf.yield %x : $x }
        %turned = linalg.transpose ins(%either : $x) outs(%x : $x) permutation = [1, 0]
        %r = arith.addf %square, %turned : $x"""
    check(body, x * x + (x * x).T, x=x, c=np.True_)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_constant_weights_are_packed_at_load(dtype):
    w = small((601, 83), dtype)
    result = "int32" if dtype == "int8" else dtype

    def layer(xp, x):
        return xp.einsum("mk,kn->mn", x, w, out_dtype=result)

    spec = el.Spec(("rows", 601), dtype)
    assert "loom.prepare" not in emitted("kernels", layer, spec)
    assert "loom.prepare" in emitted("loops", layer, spec)
    kernel = compiled(layer, spec)
    for rows in [0, 1, 5, 13, 200]:
        x = small((rows, 601), dtype)
        assert_same(kernel(x), x.astype(result) @ w.astype(result))


@pytest.mark.parametrize("size", [4, 8, 16])
def test_weights_of_one_square_of_vectors_are_packed_at_load_among_fused_rows(size):
    w = small((size, size))
    agrees(lambda xp, x: centre(xp, xp.einsum("bmk,nk->bmn", x, w)), small((4, 256, size)))


def test_a_product_of_constants_is_computed_at_load():
    a, b, x = small((64, 96)), small((96, 128)), small((40, 64))

    def function(xp, x):
        return x @ abs(xp.matmul(a, b))

    assert "loom.prepare" in emitted("kernels", function, x)
    agrees(function, x)


@pytest.mark.parametrize(
    "offset",
    [
        "%offset = arith.constant 100000000000 : index",
        """%terms = arith.constant dense<[100000000000, 1]> : tensor<2xindex>
        %none = arith.constant dense<0> : tensor<index>
        %sum = linalg.reduce {arith.addi} ins(%terms : tensor<2xindex>)
            outs(%none : tensor<index>) dimensions = [0]
        %offset = tensor.extract %sum[] : tensor<index>""",
    ],
    ids=["literal", "computed"],
)
def test_a_slice_outside_a_constant_is_not_read_at_load(offset, run_python):
    source = f"""
        func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {{
          %w = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
          {offset}
          %slice = tensor.extract_slice %w[%offset][2][1] : tensor<3xf32> to tensor<2xf32>
          %power = math.exp %slice : tensor<2xf32>
          %r = arith.addf %power, %x : tensor<2xf32>
          return %r : tensor<2xf32>
        }}"""
    script = f"""
        import numpy as np, einloom as el
        main = el.compile({source!r})["main"]
        try:
            main(np.ones(2, "float32"))
        except IndexError as error:
            print(error)"""
    assert "out of range for dimension 0 of size 3" in run_python(script)


def test_a_gather_outside_constant_weights_fails_at_the_call_and_not_at_load():
    w, columns = small((32, 64)), np.arange(1, 65)
    main = el.compile(f"""
        !X = tensor<40x32xf32>
        !Y = tensor<40x64xf32>
        func.func @main(%x: !X, %y: !Y) -> !Y {{
          %w = arith.constant dense<{w.tolist()}> : tensor<32x64xf32>
          %columns = arith.constant dense<{columns.tolist()}> : tensor<64xindex>
          %r = linalg.generic {{
            indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n)>,
                             affine_map<(m, n, k) -> (m, n)>],
            iterator_types = ["parallel", "parallel", "reduction"]
          }} ins(%x, %columns : !X, tensor<64xindex>) outs(%y : !Y) {{
          ^bb0(%a: f32, %column: index, %sum: f32):
            %k = linalg.index 2 : index
            %b = tensor.extract %w[%k, %column] : tensor<32x64xf32>
            %product = arith.mulf %a, %b : f32
            %next = arith.addf %sum, %product : f32
            linalg.yield %next : f32
          }} -> !Y
          return %r : !Y
        }}""")["main"]
    with pytest.raises(IndexError, match="out of range"):
        main(small((40, 32)), small((40, 64)))


def test_a_branch_that_would_fail_is_harmless_if_not_taken():
    main = el.compile("""
        func.func @main(%y: tensor<3xf32>, %c: i1) -> tensor<?xf32> {
          %x = tensor.cast %y : tensor<3xf32> to tensor<?xf32>
          %r = scf.if %c -> tensor<?xf32> {
            %s = tensor.extract_slice %x[4][4][1] : tensor<?xf32> to tensor<4xf32>
            %i = tensor.insert_slice %s into %x[0][4][1] : tensor<4xf32> into tensor<?xf32>
            scf.yield %i : tensor<?xf32>
          } else {
            scf.yield %x : tensor<?xf32>
          }
          return %r : tensor<?xf32>
        }""")["main"]
    assert_same(main(small((3,)), False), small((3,)))
    with pytest.raises(IndexError, match="offset 4"):
        main(small((3,)), True)


def test_a_size_that_must_equal_two_numbers_fails_at_the_call():
    main = el.compile("""
        !A = tensor<3xf32>
        !B = tensor<4xf32>
        func.func @main(%x: tensor<?xf32>, %a: !A, %b: !B) -> (!A, !B) {
          %e = math.exp %x : tensor<?xf32>
          %p = linalg.add ins(%e, %a : tensor<?xf32>, !A) outs(%a : !A) -> !A
          %q = linalg.add ins(%e, %b : tensor<?xf32>, !B) outs(%b : !B) -> !B
          return %p, %q : !A, !B
        }""")["main"]
    for size in [3, 4]:
        with pytest.raises(ValueError, match=r"linalg\.add"):
            main(small((size,)), small((3,)), small((4,)))


def test_an_update_in_place_may_insert_a_part_of_its_own_array():
    main = el.compile("""
        func.func @main(%x: tensor<99xf32>, %y: tensor<70xf32>) -> tensor<99xf32> {
          %r = tensor.insert_slice %y into %x[20][70][1] : tensor<70xf32> into tensor<99xf32>
          return %r : tensor<99xf32>
        }""")["main"]
    x = np.arange(99, dtype="float32")
    expected = np.concatenate([x[:20], x[:70], x[90:]])
    main(x, x[:70], out=x)
    assert_same(x, expected)


# Zeroes element %i of a copy of %twice, and reads element %k of that copy.
PROBE = """
    %changed = tensor.insert %zero into %twice[%i] : $x
    %element = tensor.extract %changed[%k] : $x
"""


def test_steps_of_a_parallel_loop_do_not_see_each_other():
    body = f"""{CONSTANTS}
        %twice = arith.addf %x, %x : $x
        %r = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%zero) -> f32 {{
          {PROBE}
          scf.reduce(%element : f32) {{
          ^bb0(%a: f32, %b: f32):
            %sum = arith.addf %a, %b : f32
            scf.reduce.return %sum : f32
          }}
        }}"""
    check(body, np.float32(14), x=np.ones(8, "float32"), n=8, k=0)


def test_points_of_a_linalg_op_do_not_see_each_other():
    body = f"""{CONSTANTS}
        %twice = arith.addf %x, %x : $x
        %r = linalg.map ins(%x : $x) outs(%x : $x) (%in: f32, %out: f32) {{
          %i = linalg.index 0 : index
          {PROBE}
          linalg.yield %element : f32
        }}"""
    check(body, np.array([0, 2, 2, 2], "float32"), x=np.ones(4, "float32"), k=0)


def test_a_parallel_loop_reduces_tensors():
    body = f"""{CONSTANTS}
        %r = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%x) -> $x {{
          scf.reduce(%x : $x) {{
          ^bb0(%a: $x, %b: $x):
            %sum = arith.addf %a, %b : $x
            scf.reduce.return %sum : $x
          }}
        }}"""
    check(body, 4 * small((5,)), x=small((5,)), n=3)


@pytest.mark.parametrize(
    "widths", [((1, 2), (0, 3), (0, 0)), ((0, 0), (2, 0), (0, 0)), ((1, 1), (1, 1), (1, 0))]
)
@pytest.mark.parametrize("shape", [(4, 5, 19), (9, 5, 190), (3, 11, 600), (0, 20, 600)])
def test_padding_fills_every_border(widths, shape):
    x = np.arange(np.prod(shape), dtype="float32").reshape(shape)
    agrees(lambda xp, x: xp.pad(x, widths, constant_values=-7), x)


@pytest.mark.parametrize("widths", [((0, 0), (1, 2), (0, 0)), ((2, 1), (1, 1), (0, 3))])
def test_padding_is_one_loop_over_slices(widths):
    def function(xp, x):
        return xp.pad(x, widths, constant_values=5)

    spec = el.Spec(("n", 9, 700), "float32")
    assert emitted("loops", function, spec).count("loom.parallel") == 1
    kernel = compiled(function, spec)
    for batch in [0, 1, 7]:
        x = small((batch, 9, 700))
        assert_same(kernel(x), function(np, x))
