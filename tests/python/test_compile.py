"""`el.compile`: its sources, its diagnostics, and how a module's functions are called."""

import gc

import numpy as np
import pytest
import torch
from arrays import assert_same, scrambled, small

import einloom as el
from einloom import _library, ir

SOURCE = """\
// Sums and scales, with a comment in UTF-8: \N{GREEK CAPITAL LETTER SIGMA}.
!matrix = tensor<?x3xf32>
func.func @both(%a: !matrix, %b: !matrix) -> (!matrix, !matrix) {
  %sum = arith.addf %a, %b : !matrix
  %product = arith.mulf %a, %b : !matrix
  return %sum, %product : !matrix, !matrix
}
func.func @bytes(%any: i8, %marked: i8 {loom.dtype = "uint8"})
    -> (i8, i8 {loom.dtype = "uint8"}) {
  return %any, %marked : i8, i8
}
func.func @scalars(%flag: i1, %n: index, %z: complex<f32>) -> (i1, index, complex<f32>) {
  return %flag, %n, %z : i1, index, complex<f32>
}
func.func @"nothing; $(at all)"() { return }
func.func private @hidden() { return }
"""
A, B = small((4, 3)), small((3, 4)).reshape(4, 3)


@pytest.fixture(scope="module")
def module():
    return el.compile(SOURCE)


def check_both(module):
    total, product = module["both"](A, B)
    assert_same(total, A + B)
    assert_same(product, A * B)


@pytest.mark.parametrize(
    "saved",
    [SOURCE, SOURCE.replace("\n", "\r\n"), SOURCE.replace("  ", "\t"), "\ufeff" + SOURCE],
    ids=["plain", "crlf", "tabs", "bom"],
)
def test_text_and_files_as_editors_save_them(tmp_path, saved):
    path = tmp_path / "-a b;$c.mlir"
    path.write_bytes(saved.encode())
    check_both(el.compile(saved))
    check_both(el.compile(path))


def test_bytecode_and_ir_modules(tmp_path):
    path = tmp_path / "module.mlirbc"
    path.write_bytes(_library.emit(SOURCE.encode(), "bytecode"))
    check_both(el.compile(path))
    with ir.Context():
        check_both(el.compile(ir.Module.parse(SOURCE)))
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(el.CompileError):
        el.compile(path)


def test_sources_that_are_not_mlir(tmp_path):
    path = tmp_path / "wide.mlir"
    with pytest.raises(FileNotFoundError):
        el.compile(path)
    path.write_text(SOURCE, "utf-16")
    with pytest.raises(el.CompileError, match=r"wide\.mlir.*UTF-8"):
        el.compile(path)
    with pytest.raises(TypeError, match="source is of type bytes"):
        el.compile(SOURCE.encode())


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("  %y = arith.addf %x, : f32", ":2:.*error"),
        ("  %y = arith.addi %x, %x : f32", ":2:.*error.*integer"),
        ("  %y = arith.negf %missing : f32", ":2:19: error.*undeclared"),
        ("  %y = nonsense.op %x", ":2:8: error.*nonsense"),
        ("  func.call @absent() : () -> ()", ":2:3: error.*absent"),
    ],
)
def test_diagnostics_give_line_and_column(tmp_path, body, message):
    source = f"func.func @f(%x: f32) {{\n{body}\n  return\n}}"
    with pytest.raises(el.CompileError, match=message) as raised:
        el.compile(source)
    assert isinstance(raised.value, ValueError)
    path = tmp_path / "bad.mlir"
    path.write_text(source)
    with pytest.raises(el.CompileError, match=rf"bad\.mlir{message}"):
        el.compile(path)


@pytest.mark.parametrize(
    "source",
    [
        """func.func @f(%x: tensor<4xi32>) -> tensor<4xi32> {
             %y = linalg.elementwise kind=#linalg.elementwise_kind<exp>
                 ins(%x : tensor<4xi32>) outs(%x : tensor<4xi32>) -> tensor<4xi32>
             return %y : tensor<4xi32>
           }""",
        "module {" * 100_000 + "}" * 100_000,
        "func.func @f(%x: tensor<*xf32>) { return }",
        "func.func @f(%x: f128) { return }",
        'func.func @f(%x: f32 {loom.dtype = "uint8"}) { return }',
        "func.func private @abort()\nfunc.func @f() { call @abort() : () -> ()\n return }",
    ],
    ids=["crashes-the-parser", "deep", "unranked", "f128", "wrong-mark", "external-call"],
)
def test_programs_that_cannot_run_are_refused(source):
    with pytest.raises(el.CompileError):
        el.compile(source)


def test_functions_by_name(module):
    assert sorted(module) == ["both", "bytes", "nothing; $(at all)", "scalars"]
    assert module["nothing; $(at all)"]() is None
    with pytest.raises(KeyError, match=r"no public function 'hidden'.*both"):
        module["hidden"]


def test_function_and_results_outlive_the_module():
    function = el.compile(SOURCE + "// a module of its own")["both"]
    gc.collect()
    total, _ = function(A, B)
    del function
    gc.collect()
    assert_same(total, A + B)


def test_out_is_a_tuple_with_none_to_allocate(module):
    a = torch.tensor(A)
    total, product = module["both"](a, B, out=(a, None))
    assert total is a and type(product) is torch.Tensor
    assert_same(a, A + B)
    assert_same(product, A * B)


def test_outs_may_swap_the_arguments(module):
    a, b = A.copy(), B.copy()
    module["both"](a, b, out=(b, a))
    assert_same(b, A + B)
    assert_same(a, A * B)


def test_scalars_and_signedness(module):
    flag, n, z = module["scalars"](True, -5, 2)
    assert_same(flag, True)
    assert_same(n, np.int64(-5))
    assert_same(z, np.complex64(2))
    for any_sign in 255, -1, np.uint8(255), np.array(-1, "int8"):
        signed, unsigned = module["bytes"](any_sign, 200)
        assert_same(signed, np.int8(-1))
        assert_same(unsigned, np.uint8(200))


@pytest.mark.parametrize(
    ("name", "arguments", "out", "error", "message"),
    [
        ("both", [A], None, TypeError, "expected 2 arguments"),
        ("both", [A, B.astype("float64")], None, TypeError, "argument 1 has type float64"),
        ("both", [A, B.T], None, ValueError, "argument 1 has shape"),
        ("both", [A, B[0, ::-1]], None, ValueError, "argument 1 has shape"),
        ("both", [A, 1.0], None, ValueError, "argument 1 has shape"),
        ("both", [A, B[:2]], None, ValueError, "(4.*2|2.*4)"),
        ("both", [A, B], A.copy(), TypeError, "out has 1 entry"),
        ("bytes", [1, np.int8(1)], None, TypeError, "argument 1 has type int8"),
        ("bytes", [256, 1], None, ValueError, "argument 0 is 256"),
        ("bytes", [1, -1], None, ValueError, "argument 1 is -1"),
        ("bytes", [1.5, 1], None, TypeError, "argument 0 is a float"),
    ],
)
def test_bad_arguments(module, name, arguments, out, error, message):
    with pytest.raises(error, match=f"{name}: .*{message}"):
        module[name](*arguments, out=out)


def test_strided_arguments_get_a_variant_for_each_layout(compiles):
    both = el.compile(SOURCE + "// strided")["both"]
    for rows in range(2, 40):
        a = small((3, rows)).T
        assert_same(both(a, a.copy())[0], 2 * a)
    assert compiles() == 2
    rng = np.random.default_rng(0)
    for _ in range(4):
        assert_same(both(scrambled(A, rng), scrambled(B, rng))[1], A * B)
