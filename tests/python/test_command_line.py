"""The `einloom` command."""

import os
import subprocess
import sys

import numpy as np
import pytest
from arrays import assert_same, small

import einloom as el
from einloom import _cli

SOURCE = """
func.func @scale(%x: tensor<?x3xf32>, %by: f32) -> (tensor<?x3xf32>, tensor<?x3xbf16>) {
  %table = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %y = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%table : tensor<3xf32>) outs(%x : tensor<?x3xf32>) {
  ^bb0(%t: f32, %e: f32):
    %scaled = arith.mulf %e, %by : f32
    %sum = arith.addf %scaled, %t : f32
    linalg.yield %sum : f32
  } -> tensor<?x3xf32>
  %narrow = arith.truncf %y : tensor<?x3xf32> to tensor<?x3xbf16>
  return %y, %narrow : tensor<?x3xf32>, tensor<?x3xbf16>
}

func.func @widen(%x: tensor<?x3xbf16>) -> tensor<?x3xf32> {
  %wide = arith.extf %x : tensor<?x3xbf16> to tensor<?x3xf32>
  return %wide : tensor<?x3xf32>
}
"""
X = small((4, 3))
Y = X * -2 + np.float32([1, 2, 3])


@pytest.fixture
def einloom(capsys, monkeypatch, tmp_path):
    """Runs a command line in a folder with m.mlir, m.loom and x.npy, and gives what it printed."""

    def run(line, status=0):
        try:
            ended = _cli.main(line.split())
        except SystemExit as exit:
            ended = exit.code
        printed = capsys.readouterr()
        assert ended == status, printed.err
        assert not (printed.out if status else printed.err)
        return printed.err if status else printed.out

    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.mlir").write_text("\N{BYTE ORDER MARK}" + SOURCE, newline="\r\n")
    np.save("x.npy", X)
    run("compile m.mlir -o m.loom")
    return run


def test_run_reads_and_writes_npy_files(einloom):
    np.save("odd.npy", np.asfortranarray(X.astype(">f4")))
    for name in ("x.npy", "odd.npy"):
        assert einloom(f"run m.loom scale {name} -2 -o y.npy -o narrow.npy") == ""
        assert_same(np.load("y.npy"), Y)
    assert einloom("run m.loom widen narrow.npy") == f"{Y}\n"


@pytest.mark.parametrize("ending", ["mtx", "tns", "mtx.gz"])
def test_a_dense_operand_may_be_in_a_sparse_file(einloom, ending):
    einloom(f"run m.loom scale -o y.{ending} x.npy -2e0 -o unused.npy")
    einloom(f"run m.loom widen y.{ending} -o y.npy")
    assert_same(np.load("y.npy"), Y)


def test_sparse_arguments_and_results(einloom, tmp_path):
    @el.jit
    def main(a, x):
        return a @ x, a * 2

    specs = el.Spec((3, 4), el.float32, format="csr"), el.Spec((4,), el.float32)
    el.compile(main.lower(*specs)).save("s.loom")
    a, x = np.float32([[0, 5, 0, 0], [7, 0, 1, 0], [0, 0, 0, 0]]), np.float32([1, 2, 3, 4])
    np.save("a.npy", a)
    (tmp_path / "a.tns").write_text("2 1 7\n1 2 5\n2 3 1\n")  # The signature has its shape.
    (tmp_path / "a.mtx").write_text(
        "%%MatrixMarket matrix coordinate integer general\n3 4 3\n2 1 7\n1 2 5\n2 3 1\n"
    )
    (tmp_path / "x.mtx").write_text("%%MatrixMarket matrix array real general\n4 1\n1\n2\n3\n4\n")
    for name in ("a.mtx", "a.tns", "a.npy"):
        einloom(f"run s.loom main {name} x.mtx -o y.npy -o twice.mtx")
        assert_same(np.load("y.npy"), a @ x)
        assert_same(el.sparse.read("twice.mtx", dtype=el.float32).to_dense(), 2 * a)
    assert "main(float32[3, 4] csr (" in einloom("inspect s.loom")


def test_inspect_needs_no_code_that_runs_here(einloom):
    einloom("compile m.mlir -o arm.loom --target aarch64 --target aarch64-dotprod")
    shown = einloom("inspect arm.loom")
    assert "scale(float32[?, 3], float32[]) -> (float32[?, 3], bfloat16[?, 3])" in shown
    for part in ("format version 2", "aarch64: ", "aarch64-dotprod: ", "constants: 12 bytes"):
        assert part in shown
    assert f"{os.path.getsize('arm.loom')} bytes" in shown and "none of them runs" in shown


def test_verify_checks_the_constants(einloom):
    assert "verified" in einloom("inspect m.loom --verify")
    with open("m.loom", "r+b") as file:
        file.seek(-1, os.SEEK_END)
        file.write(b"\xff")
    einloom("inspect m.loom")
    assert "checksum of its constants" in einloom("inspect m.loom --verify", 1)


def test_bench_shows_each_kernel(einloom):
    shown = einloom("bench m.loom scale x.npy 2")
    assert "elementwise bf16 at m.mlir:13" in shown and "total, the median of" in shown


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("", 2, "COMMAND"),
        ("compile m.mlir", 2, "-o"),
        ("compile m.mlir -o out.loom --target avx", 2, "x86-64-v3"),
        ("run m.loom scale x.npy 2 --fast", 2, "unrecognized arguments: --fast"),
        ("config", 2, "--cmake-dir"),
        ("compile absent.mlir -o out.loom", 1, "einloom: error: absent.mlir: No such file"),
        ("compile x.npy -o out.loom", 1, "neither MLIR bytecode nor UTF-8"),
        ("compile m.mlir -o ./m.mlir", 1, "is also the input"),
        ("inspect m.mlir", 1, "m.mlir is not an Einloom module"),
        ("run m.loom main x.npy", 1, "it has ['scale', 'widen']"),
        ("run m.loom scale x.npy", 1, "takes 2 arguments (float32[?, 3], float32[]), but 1 was"),
        ("run m.loom scale x.npy two", 1, "two is not a number"),
        ("run m.loom scale x.npy 2 -o out.npy", 1, "gives 2 results"),
        ("run m.loom scale x.npy 2 -o out.npy -o out.csv", 1, "out.csv must end in .npy"),
        ("run m.loom scale x.npy 2 -o out.npy -o no/y.npy", 1, "folder that does not exist"),
        ("run m.loom widen x.npy -o out.npy", 1, "bfloat16"),
        ("run m.loom widen m.mlir", 1, "m.mlir must end in .npy"),
    ],
)
def test_failures(einloom, line, status, message):
    before = sorted(os.listdir())
    assert message in einloom(line, status)
    assert sorted(os.listdir()) == before


def test_a_bad_npy_file_is_named(einloom, tmp_path):
    np.save("objects.npy", np.array([None]))
    (tmp_path / "short.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-1])
    (tmp_path / "empty.npy").touch()
    for name in ("objects.npy", "short.npy", "empty.npy"):
        assert f"{name} is not a .npy file of numbers" in einloom(f"run m.loom widen {name}", 1)


def test_help_and_config(einloom):
    for command in ("compile", "run", "inspect", "bench", "config"):
        assert command in einloom("--help")
        assert f"usage: einloom {command}" in einloom(f"{command} --help")
    package = os.path.dirname(el._core.__file__)
    assert einloom("config --include-dir") == f"{package}/include\n"


def test_as_a_process_an_error_is_one_line_with_its_position(tmp_path):
    (tmp_path / "bad.mlir").write_text("\nfunc.func @f() { nonsense }")
    command = [sys.executable, "-m", "einloom", "compile", "bad.mlir", "-o", "m.loom"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("bad.mlir:2:18: error: ") and done.stderr.count("\n") == 1
