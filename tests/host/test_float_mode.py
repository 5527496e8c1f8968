"""The caller's floating-point mode changes no result, and no call changes it."""

import contextlib
import ctypes
import os
import platform
from pathlib import Path

import numpy as np
import pytest
from hosts import isolated

import einloom as el
from einloom import _operations

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="sets the MXCSR register")

LIBM = ctypes.CDLL("libm.so.6")
STANDARD, STATUS_FLAGS = 0x1F80, 0x3F
MODES = {"flush": STANDARD | 0x8040, "upward": STANDARD | 0x4000, "trap": STANDARD & ~0x0680}


def environment():
    words = (ctypes.c_uint32 * 8)()  # The last is MXCSR.
    LIBM.fegetenv(words)
    return words


@contextlib.contextmanager
def mode(bits):
    before, wanted = environment(), environment()
    wanted[7] = bits
    LIBM.fesetenv(wanted)
    try:
        yield
        assert environment()[7] & ~STATUS_FLAGS == bits
    finally:
        LIBM.fesetenv(before)


TINY = np.full((300, 300), 1e-42, "float32")
ROUGH = np.random.default_rng(0).standard_normal((300, 300), "float32")
ONE = np.ones(1, "float32")


def computations():
    yield el.matmul(TINY, np.sign(ROUGH))
    yield el.matmul(ROUGH, ROUGH)
    yield el.jit(lambda x: (x / (x - x), el.log(x), x * 3e38)[1:])(ROUGH)[1]
    yield el.jit(lambda x: x * 1e-42 + 0.7 * x * 1e-42)(ONE)  # constants
    for number in 1e-42, 0.7, 1e300:  # arguments
        yield el.einsum("i,->i", ONE, number)
    yield el.sparse.from_coo([[0, 0], [0, 0]], TINY[0, :2], (1, 1)).values
    yield el.sparse.read("tiny.tns", dtype=el.float32).values
    with pytest.raises(IndexError):
        el.take(ONE, np.array([1]))


@pytest.mark.parametrize("name", MODES)
@isolated
def test_results_and_the_mode_are_independent(name):
    Path("tiny.tns").write_text("1 1 1e-42\n1 2 0.7\n")
    with mode(MODES[name]):  # first, so that the workers are born in it
        found = [np.asarray(result).tobytes() for result in computations()]
    os.environ["EINLOOM_CACHE_DIR"] = "another"
    _operations.forget()
    el.set_num_threads(1)
    expected = [np.asarray(result).tobytes() for result in computations()]
    assert not (wrong := [i for i, bits in enumerate(found) if bits != expected[i]]), wrong
    assert expected[0] == (TINY @ np.sign(ROUGH)).tobytes()


@isolated
def test_denormals_are_kept_on_pytorchs_threads():
    import torch

    import einloom.torch

    x, expected = torch.from_numpy(np.tile(TINY, (4, 4))), np.tile(TINY + TINY, (4, 4))
    torch.set_flush_denormal(True)  # before its workers are born, so that they inherit it
    torch.set_num_threads(4)
    doubled = einloom.torch.op(el.jit(lambda x: x + x))
    for _ in range(10):
        assert doubled(x).numpy().tobytes() == expected.tobytes()
    assert (x[0, 0] + x[0, 0]).view(torch.int32) == 0
