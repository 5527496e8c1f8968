"""Each stated limit lets in what is just below it, and refuses what is past it."""

import functools
from pathlib import Path

import numpy as np
import pytest
from hosts import isolated

import einloom as el

ONE = np.ones(1, "float32")


def test_rank():
    x = np.arange(4, dtype="float32").reshape((2,) + (1,) * 30 + (2,))
    assert (el.jit(lambda x: el.sum(x * x, axis=0))(x) == (x * x).sum(0)).all()
    type = f"tensor<{'1x' * 33}f32>"
    for action in (
        lambda: el.astype(x[None], "int8"),
        lambda: el.jit(lambda x: x[None])(x),
        lambda: el.einsum("...,z->...z", x, ONE),
        lambda: el.compile(f"func.func @f(%x: {type}) -> {type} {{ return %x : {type} }}"),
        lambda: el.sparse.from_coo(np.zeros((1, 33), int), ONE, (1,) * 33, format="coo"),
    ):
        with pytest.raises(ValueError, match=r"\b32\b"):
            action()


def test_operands_and_length_of_an_einsum():
    assert el.einsum(",".join("i" * 64), *[-ONE] * 64) == 1
    with pytest.raises(ValueError, match="64"):
        el.einsum(",".join("i" * 65), *[ONE] * 65)
    assert el.einsum("i->".ljust(4096), ONE) == 1
    with pytest.raises(ValueError, match="4096"):
        el.einsum("i->".ljust(4097), ONE)


def test_arguments_and_results():
    def last_of(count):
        arguments = ", ".join(f"%{i}: i32" for i in range(count))
        return f"func.func @f({arguments}) -> i32 {{ return %{count - 1} : i32 }}"

    assert np.asarray(el.compile(last_of(32767))["f"](*range(32767))) == 32766
    with pytest.raises(el.CompileError, match=r"32769 arguments and .* the limit is 32768"):
        el.compile(last_of(32768))


def test_nesting_of_text():
    def nested(depth):
        return f"""// {"(" * 999}
            func.func @f(%c: i1) -> i1 attributes {{note = "\\"{"[" * 999}"}} {{
              {"scf.if %c {" * (depth - 1)} cf.assert %c, "holds" {"}" * (depth - 1)}
              return %c : i1
            }}"""

    assert np.asarray(el.compile(nested(256))["f"](True))
    for depth in 257, 1_000_000:
        with pytest.raises(el.CompileError, match=r":3:\d+: error: .* more than 256 deep"):
            el.compile(nested(depth))


def test_nesting_of_an_argument():
    def nested(depth):
        return functools.reduce(lambda inner, _: (inner,), range(depth), 1)

    function = el.jit(lambda x, unused: x + 1)
    assert function(ONE, nested(15)) == 2
    with pytest.raises((TypeError, ValueError), match="16"):
        function(ONE, nested(100_000))


def test_ops_that_calls_multiply():
    def doubling(levels):
        source = "func.func private @f0(%x: i32) -> i32 { %y = arith.addi %x, %x : i32\n"
        source += "return %y : i32 }"
        for n in range(1, levels + 1):
            source += f"""
                func.func {"" if n == levels else "private"} @f{n}(%x: i32) -> i32 {{
                  %y = call @f{n - 1}(%x) : (i32) -> i32
                  %z = call @f{n - 1}(%y) : (i32) -> i32
                  return %z : i32
                }}"""
        return source

    assert np.asarray(el.compile(doubling(4))["f4"](1)) == 2**16
    with pytest.raises(el.CompileError, match="those that it calls, but the limit is 1000000"):
        el.compile(doubling(100))


@isolated
def test_size_of_a_source():
    with open("huge.mlir", "wb") as file:
        file.truncate((16 << 30) + 1)  # a hole, which takes no room
    with pytest.raises(ValueError, match="the limit is 17179869184"):
        el.compile(Path("huge.mlir"))
    huge = np.broadcast_to(ONE, (2**32 + 1,))
    with pytest.raises(ValueError, match="the limit is 17179869184"):
        el.jit(lambda i: el.take(huge, i))(np.array([0]))
