"""The main kernels on every instruction set: under qemu, or natively where the CPU has it."""

import struct
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pytest
import scipy.sparse
import scipy.special
from arrays import small

import einloom as el
from einloom import _library
from einloom._description import functions_of

HERE = Path(__file__).parent

# Each emulated CPU has just what its target may assume, so any other instruction traps.
ARM = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu"]
EMULATED = {
    "x86-64": ("x86_64-linux-gnu-gcc", ["qemu-x86_64", "-cpu", "qemu64,-pni,-cx16,-lahf-lm"]),
    "aarch64": ("aarch64-linux-gnu-gcc", [*ARM, "cortex-a53"]),
    "aarch64-dotprod": ("aarch64-linux-gnu-gcc", [*ARM, "neoverse-n1"]),
}
# qemu emulates none of these.
NATIVE = ["x86-64-v3-vnni", "x86-64-v4", "x86-64-v4-vnni", "x86-64-v4-amd"]


class Case(NamedTuple):
    function: Any
    operands: list[Any]
    expected: Any
    tolerance: float = 0
    dynamic: bool = False  # in the first size of the first operand


def product(lhs, rhs, result, m=37, k=67, n=53, dynamic=False):
    rng = np.random.default_rng(0)

    def operand(shape, dtype):
        if dtype in ("int8", "uint8"):  # their whole range, which would saturate a 16-bit sum
            return rng.integers(0, 256, shape).astype(dtype)
        return small(shape, dtype)

    a, b = operand((m, k), lhs), operand((k, n), rhs)
    wide = "complex128" if "complex" in result else "float64"
    expected = (a.astype(wide) @ b.astype(wide)).astype(result)
    return Case(lambda x, y: el.matmul(x, y, out_dtype=result), [a, b], expected, 0, dynamic)


def constant_weights(dtype, result):
    """Packed by this CPU while it compiles, and read by the other."""
    x, w, bias = small((29, 300), dtype), small((300, 70), dtype), small((70,), result)

    def layer(x):
        return el.maximum(el.matmul(x, w, out_dtype=result) + el.abs(bias) * 2, 0)

    return Case(layer, [x], np.maximum(x.astype(result) @ w.astype(result) + abs(bias) * 2, 0))


def skinny(dtype, result):
    x, w = small((2, 203), dtype), small((41, 203), dtype)
    expected = x.astype(result) @ w.T.astype(result)
    return Case(lambda x, w: el.einsum("mk,nk->mn", x, w, out_dtype=result), [x, w], expected)


def convolution():
    x, w = small((2, 5, 13, 15)), small((7, 5, 3, 3))
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3))[:, :, ::2, ::2]
    expected = np.einsum("nchwij,fcij->nfhw", windows, w)

    def convolve(x, w):
        zeros = el.zeros(expected.shape, dtype=el.float32)
        return el.linalg.conv_2d_nchw_fchw(x, w, outs=zeros, strides=(2, 2))

    return Case(convolve, [x, w], expected)


def softmax():
    x = np.random.default_rng(0).normal(0, 4, (19, 101)).astype("float32")
    return Case(el.softmax, [x], scipy.special.softmax(x.astype("float64"), -1), 2e-6, True)


def transcendentals(dtype, tolerance):
    names = ["exp", "expm1", "log", "log1p", "tanh", "sin", "cos", "sqrt", "erf"]
    x = np.append(np.linspace(0.01, 20, 203), [np.nan, np.inf]).astype(dtype)
    with np.errstate(invalid="ignore"):
        expected = [getattr(np, name, scipy.special.erf)(x.astype("float64")) for name in names]

    def apply(x):
        return el.stack([getattr(el, name)(x) for name in names])

    return Case(apply, [x], np.stack(expected), tolerance)


def casts():
    x = np.array([-1e10, -2.5, -0.0, 0.1, 1.00390625, 300.7, 1e10, np.nan, np.inf] * 5, "float32")
    with np.errstate(over="ignore"):
        narrow = [x.astype(name).astype("float32") for name in ("float16", "bfloat16")]
    expected = np.stack([*narrow, np.trunc(np.nan_to_num(x).clip(-128, 127)), np.maximum(x, 1)])

    def apply(x):
        trips = [el.astype(el.astype(x, t), x.dtype) for t in ("float16", "bfloat16", "int8")]
        return el.stack([*trips, el.maximum(x, 1)])

    return Case(apply, [x], expected)


def sparse(kind):
    dense = small((45, 38)) * (np.random.default_rng(0).random((45, 38)) < 0.3)
    a, x, y = scipy.sparse.csr_array(dense), small((38, 21)), small((45, 21))
    if kind == "spmv":
        return Case(el.matmul, [a, x[:, 0].copy()], dense @ x[:, 0])
    if kind == "spmm":
        return Case(el.matmul, [a, x], dense @ x)

    def sample(a, y, x):
        return el.einsum("ij,ik,jk->ij", a, y, x, out_format="csr")

    return Case(sample, [a, y, x], (dense * (y @ x.T))[dense != 0])


CASES = {
    "float32": lambda: product("float32", "float32", "float32", dynamic=True),
    "float64": lambda: product("float64", "float64", "float64"),
    "bfloat16": lambda: product("bfloat16", "bfloat16", "float32"),
    "float16": lambda: product("float16", "float16", "float16"),
    "float32 by int8": lambda: product("float32", "int8", "float32", m=3),
    "complex64": lambda: product("complex64", "complex64", "complex64"),
    "int8": lambda: product("int8", "int8", "int32"),
    "uint8": lambda: product("uint8", "uint8", "int32"),
    "uint8 by int8": lambda: product("uint8", "int8", "int32"),
    "skinny float32": lambda: skinny("float32", "float32"),
    "skinny int8": lambda: skinny("int8", "int32"),
    "constant float32": lambda: constant_weights("float32", "float32"),
    "constant int8": lambda: constant_weights("int8", "int32"),
    "convolution": convolution,
    "softmax": softmax,
    "float32 functions": lambda: transcendentals("float32", 1e-6),
    "float64 functions": lambda: transcendentals("float64", 1e-14),
    "casts": casts,
    "spmv": lambda: sparse("spmv"),
    "spmm": lambda: sparse("spmm"),
    "sddmm": lambda: sparse("sddmm"),
}


def compiled(case, target):
    first, *rest = case.operands
    if case.dynamic:
        first = el.Spec(("rows", *first.shape[1:]), first.dtype)
    return el.compile(el.jit(lambda *xs: case.function(*xs)).lower(first, *rest), targets=[target])


def check(actual, case):
    wide = "complex128" if actual.dtype.kind == "c" else "float64"
    np.testing.assert_allclose(actual.astype(wide), case.expected.astype(wide), case.tolerance)


@pytest.fixture(scope="module")
def runners(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runners")
    for compiler in {compiler for compiler, _ in EMULATED.values()}:
        command = [compiler, "-I", HERE.parents[1], HERE / "bare_runner.c", "-o", folder / compiler]
        subprocess.run(command, check=True)
    return folder


def blobs_of(operand, expected: _library.OperandType):
    yield np.array(operand.shape, "int64")
    if expected.format is None:
        yield operand
        return
    yield operand.data
    rows = operand.shape[0]
    parents = np.repeat(np.arange(rows), np.diff(operand.indptr))
    for array in (operand.indptr, operand.indices, parents, np.arange(rows + 1)):
        yield array.astype(f"int{expected.format[1]}")


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("target", EMULATED)
def test_under_an_emulator(target, name, runners, tmp_path):
    case = CASES[name]()
    image = compiled(case, target)._library.image
    [(_, signature)] = functions_of(image)
    file = bytes(image)

    def section(at):  # as docs/modules.md lays them out
        offset, size = struct.unpack_from("<2Q", file, at)
        return file[offset : offset + size]

    (tmp_path / "code.so").write_bytes(section(136))
    blobs = [section(56)]
    for operand, expected in zip(case.operands, signature.arguments, strict=True):
        blobs += [array.tobytes() for array in blobs_of(operand, expected)]
    compiler, emulator = EMULATED[target]
    done = subprocess.run(
        [*emulator, runners / compiler, tmp_path / "code.so"],
        input=b"".join(struct.pack("<q", len(blob)) + blob for blob in blobs),
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    check(np.frombuffer(done.stdout, signature.results[0].dtype).reshape(case.expected.shape), case)


@pytest.mark.parametrize("target", NATIVE)
def test_natively(target):
    if el.compile("module {}", targets=[target])._library.image.target is None:
        pytest.skip(f"this CPU does not run {target}")
    for make in CASES.values():
        case = make()
        module = compiled(case, target)
        result = module[next(iter(module))](*case.operands)
        check(np.asarray(getattr(result, "values", result)), case)
