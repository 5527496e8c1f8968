"""Bad calls get an error that names the cause, and change nothing."""

import os
import signal
import threading

import numpy as np
import pytest
import scipy.sparse
from arrays import assert_same, small

import einloom as el
from einloom import _library

A, B = small((5, 7)), small((7, 3))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: el.einsum("mk,kn->mn", A, A),
            ValueError,
            r"k is 7 in operand 0 .* 5 in operand 1",
        ),
        (lambda: el.matmul(A, A), ValueError, "matmul.*7.*5"),
        (lambda: el.matmul(A, B[:1]), ValueError, "matmul.*7.*1"),
        (lambda: el.matmul(A, 2.0), ValueError, "matmul.*operand 1"),
        (lambda: el.einsum("ii", A), ValueError, "5.*7"),
        (lambda: el.einsum("ijk", A), ValueError, "operand 0"),
        (lambda: el.einsum("ij,jk", A), ValueError, "operand"),
        (lambda: el.einsum("i"), ValueError, "operand"),
        (lambda: el.einsum("ij->k", A), ValueError, "k"),
        (lambda: el.einsum("ij->ii", A), ValueError, "i"),
        (lambda: el.einsum("i$", A), ValueError, r"\$"),
        (lambda: el.einsum("i\N{GREEK SMALL LETTER ALPHA}", A), ValueError, "einsum"),
        (lambda: el.einsum("i\0", A), ValueError, "einsum"),
        (lambda: el.einsum("i..", A), ValueError, "einsum"),
        (lambda: el.einsum("ij->i->j", A), ValueError, "einsum"),
        (lambda: el.einsum("i" * 10**6, A), ValueError, "limit"),
        (lambda: el.einsum(A, B), TypeError, "first argument is numpy.ndarray"),
        (lambda: el.einsum(), TypeError, "first argument is missing"),
        (lambda: el.einsum("ij", A, out_format="ell"), ValueError, "out_format is 'ell'"),
        (lambda: el.einsum("ij", A, optimize=True), TypeError, "unexpected argument 'optimize'"),
        (lambda: el.matmul(A), TypeError, "missing the argument 'b'"),
        (lambda: el.matmul(A, B, el.int8), TypeError, "takes 2 positional"),
        (lambda: el.matmul(A, B, a=A), TypeError, "second value"),
        (lambda: el.matmul(A, [1] * 7), TypeError, "operand 1 is of type list"),
        (lambda: el.matmul(None, B), TypeError, "operand 0 is of type NoneType"),
        (lambda: el.matmul(A, B, out=scipy.sparse.csr_array(A)), TypeError, "out .* dense"),
        (lambda: el.matmul(A.astype(object), B), TypeError, "operand 0 .* type object"),
        (lambda: el.matmul(A, B.astype("longdouble")), TypeError, "operand 1 .* float128"),
        (lambda: el.matmul(A, B.astype("M8[s]")), TypeError, "operand 1 .* datetime64"),
        (lambda: el.matmul(A, B.astype("float8_e3m4")), TypeError, "operand 1 .* float8_e3m4"),
        (lambda: el.matmul(A, B, out_dtype="float"), TypeError, "out_dtype is 'float'"),
        (lambda: el.matmul(A, B, out_dtype=[]), TypeError, r"out_dtype is \[\]"),
        (lambda: el.matmul(A * 1j, B, out_dtype="float32"), TypeError, "operand 0 .* imaginary"),
        (lambda: el.astype(A, "int8", device="cuda"), ValueError, "device is 'cuda'"),
        (lambda: el.astype(A, None), TypeError, "dtype is None"),
        (lambda: el.astype(np.ones((1,) * 33), "int8"), ValueError, "33 dimensions"),
        (lambda: el.astype(10**400, "float32"), ValueError, "operand 0 is an int"),
        (lambda: el.from_dlpack("text"), TypeError, "x is of type str"),
    ],
)
def test_bad_call(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_result_too_large_for_memory():
    x = np.broadcast_to(np.float32(1), (2**31,))
    with pytest.raises((MemoryError, ValueError), match="too large"):
        el.einsum("i,j->ij", x, x)
    with pytest.raises(MemoryError):
        el.einsum("i,j->ij", x[: 2**24], x[: 2**24])


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (read_only(np.zeros((5, 3), "float32")), ValueError, "out is read-only"),
        (np.zeros((3, 5), "float32"), ValueError, "out has shape"),
        (np.zeros((1, 5, 3), "float32"), ValueError, "out has shape"),
        (np.zeros((5, 3), "int32"), TypeError, "out has the type int32, but out_dtype is float32"),
        (np.lib.stride_tricks.as_strided(np.zeros(3, "f"), (5, 3), (0, 4)), ValueError, "out over"),
        ((np.zeros((5, 3), "float32"),) * 2, TypeError, "out has 2 entries"),
        ([0], TypeError, "out is of type list"),
        (0.0, TypeError, "out is of type float"),
    ],
)
def test_bad_out_is_left_as_it_was(out, error, message):
    for _ in range(2):  # before and after the kernel is cached
        with pytest.raises(error, match=f"matmul: {message}"):
            el.matmul(A, B, out_dtype=el.float32, out=out)
        assert not np.any(out)
        el.matmul(A, B, out_dtype=el.float32)


@pytest.fixture
def replace_compiler(compiles, monkeypatch, tmp_path):
    def replace(script):
        path = tmp_path / "compiler"
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        monkeypatch.setattr(_library, "COMPILER", str(path))

    return replace


@pytest.mark.parametrize(
    ("script", "message"),
    [("kill -SEGV $$", "crashed"), ("echo sorry >&2; exit 3", "sorry"), ("echo junk", "output")],
)
def test_compiler_that_fails_leaves_the_process_working(replace_compiler, script, message):
    real = _library.COMPILER
    replace_compiler(script)
    with pytest.raises(el.CompileError, match=message):
        el.matmul(A, B)
    _library.COMPILER = real
    assert_same(el.matmul(A, B), A @ B)


def test_missing_compiler(compiles, monkeypatch, tmp_path):
    monkeypatch.setattr(_library, "COMPILER", str(tmp_path / "absent"))
    with pytest.raises(OSError, match="absent"):
        el.matmul(A, B)


def test_compilation_can_be_interrupted(replace_compiler):
    replace_compiler("exec sleep 100")
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
            el.matmul(A, B)
    finally:
        signal.signal(signal.SIGINT, previous)
