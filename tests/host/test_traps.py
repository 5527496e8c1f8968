"""Traps in MLIR, LLVM and sparse libraries that no test of a feature happens to meet."""

import platform

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse
from hosts import adder, check_adder, entries, isolated

import einloom as el


@pytest.mark.parametrize(
    ("element", "data", "expected"),
    [
        ("i1", "0100", [True, False]),
        ("i4", "0F07", [-1, 7]),
        ("complex<f32>", "0000803F00000040" + "0000000000004040", [1 + 2j, 3j]),
    ],
)
def test_resources_that_upstream_cannot_translate(element, data, expected):
    type = f"tensor<2x{element}>"
    module = el.compile(f"""
        func.func @main() -> {type} {{
          %c = arith.constant dense_resource<blob> : {type}
          return %c : {type}
        }}
        {{-# dialect_resources: {{builtin: {{blob: "0x04000000{data}"}}}} #-}}""")
    assert np.asarray(el.astype(module["main"](), "complex64")).tolist() == expected


@pytest.mark.parametrize(
    ("op", "shapes"),
    [("matvec", [(1, 2), (2,), (1,)]), ("batch_reduce_matmul", [(1, 1, 2), (1, 2, 1), (1, 1)])],
)
def test_unsigned_operands_of_ops_that_ignore_their_cast(op, shapes):
    a, b = np.full(shapes[0], 250, "uint8"), np.full(shapes[1], 200, "uint8")
    function = el.jit(
        lambda a, b: getattr(el.linalg, op)(a, b, outs=el.zeros(shapes[2], dtype=el.int32))
    )
    assert function(a, b).item() == 100_000


@pytest.mark.parametrize("count", [17, 33, 65])
def test_the_last_lane_of_a_narrowed_vector_is_stored_narrow(count):
    x, memory = np.arange(count, dtype="float32"), np.full(count + 8, 7, ml_dtypes.bfloat16)
    el.jit(lambda x: el.astype(x + 1, el.bfloat16))(x, out=memory[:count])
    assert memory.tolist() == [*(x + 1), *[7] * 8]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("y", "x"), [(0.0, 0.0), (0.0, -0.0), (-0.0, 0.0), (-0.0, -0.0)])
def test_the_angle_of_a_constant_origin(y, x, dtype):
    y, x, z = np.array(y, dtype), np.array(x, dtype), np.array(complex(x, y))
    angle, logarithm = el.jit(lambda: (el.atan2(y, x), el.log(z)))()
    assert np.asarray(angle).tobytes() == np.arctan2(y, x).tobytes()
    assert np.asarray(logarithm) == complex(-np.inf, np.angle(z))


def test_the_angle_of_a_constant_origin_behind_a_choice():
    function = el.compile("""func.func @f() -> f32 {
      %zero = arith.constant 0.0 : f32
      %infinity = arith.constant 0x7F800000 : f32
      %false = arith.constant false
      %x = arith.select %false, %infinity, %zero : f32
      %angle = math.atan2 %zero, %x : f32
      return %angle : f32
    }""")["f"]
    assert np.asarray(function()) == 0


@pytest.mark.parametrize(("dtype", "tolerance"), [("complex64", 5e-7), ("complex128", 1e-15)])
def test_a_complex_log1p_at_its_pole_and_elsewhere(dtype, tolerance):
    z = np.array([-1 + 1e-30j, -1 - 1e-5j, -2, -0.75 + 0.25j, 0.25 - 0.25j, 3e38 + 3e38j], dtype)
    np.testing.assert_allclose(el.log1p(z), np.log(1 + z.astype("complex128")), rtol=tolerance)
    exact = np.array([-1, 0, 1e-20 + 1e-20j, np.inf], dtype)
    assert el.log1p(exact).tolist() == [-np.inf, *exact[1:].tolist()]


@pytest.mark.parametrize("op", ["matmul_transpose_b", "elemwise_binary"])
def test_an_op_that_upstream_has_removed_is_named(op):
    with pytest.raises(el.CompileError, match=op):
        el.compile(f"func.func @f() {{ linalg.{op} ins() outs() return }}")


def test_buffers_that_are_assembled_are_checked():
    matrix = "tensor<2x2xf32, #sparse_tensor.encoding<{map = (i, j) -> (i: dense, j: compressed)}>>"
    assemble = el.compile(f"""
        func.func @main(%p: tensor<3xindex>, %c: tensor<2xindex>, %v: tensor<2xf32>)
            -> tensor<2x2xf32> {{
          %s = sparse_tensor.assemble (%p, %c), %v
            : (tensor<3xindex>, tensor<2xindex>), tensor<2xf32> to {matrix}
          %d = sparse_tensor.convert %s : {matrix} to tensor<2x2xf32>
          return %d : tensor<2x2xf32>
        }}""")["main"]
    values = np.float32([5, 7])
    assert assemble(np.array([0, 1, 2]), np.array([1, 0]), values).tolist() == [[0, 5], [7, 0]]
    for positions, columns in ([0, 1, 2], [1, 2**40]), ([0, 9, 2], [1, 0]), ([0, 1, 9], [1, 0]):
        with pytest.raises((IndexError, ValueError)):
            assemble(np.array(positions), np.array(columns), values)


@isolated
def test_products_that_race_in_upstreams_sparsifier():
    matrix = scipy.sparse.csc_array(np.random.default_rng(0).integers(0, 2, (50, 20_000)) * 1.0)
    for x in np.ones(20_000), np.ones((20_000, 4)):
        expected = matrix @ x
        assert all((el.matmul(matrix, x) == expected).all() for _ in range(20))


def test_pairs_of_formats_that_upstream_cannot_lower():
    x = np.random.default_rng(0).integers(0, 2, (6, 6)).astype("float32")
    rows, columns, blocks = (
        el.sparse.asarray(scipy.sparse.coo_array(x)).convert(format)
        for format in ("csr", "csc", el.sparse.bsr(2, 2))
    )
    assert (el.matmul(blocks, blocks) == x @ x).all() and (el.matmul(rows, columns) == x @ x).all()
    assert (el.add(rows, columns).to_dense() == 2 * x).all()


@pytest.mark.filterwarnings("ignore:Sparse")
def test_a_column_out_of_range_in_pytorch():
    import torch

    x = torch.sparse_csr_tensor([0, 1], [2], [1.0], (1, 2), check_invariants=False)
    with pytest.raises(IndexError, match="operand 0"):
        el.matmul(x, torch.ones(2))


@isolated
def test_a_cache_entry_for_another_cpu_is_compiled_anew():
    check_adder(1)
    (entry,) = entries()
    foreign = "aarch64" if platform.machine() == "x86_64" else "x86-64-v4"
    el.compile(adder(1), targets=[foreign]).save(entry)
    check_adder(1)
    assert el.cache_info() == (3, 0)
