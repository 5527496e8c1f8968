"""Wraps a few lines of MLIR in a function, and checks it against NumPy."""

from string import Template

import numpy as np
from arrays import assert_same

import einloom as el

_SPELLINGS = {
    "bool": "i1",
    "bfloat16": "bf16",
    "complex64": "complex<f32>",
    "complex128": "complex<f64>",
}


def mlir_type(value, dynamic=False):
    """A Python int is an index, a NumPy scalar a scalar, and an array a tensor."""
    if isinstance(value, int):
        return "index"
    kind = "f" if value.dtype.kind == "f" else "i"
    element = _SPELLINGS.get(value.dtype.name, f"{kind}{8 * value.dtype.itemsize}")
    if isinstance(value, np.generic):
        return element
    return "tensor<" + "".join(f"{'?' if dynamic else n}x" for n in value.shape) + element + ">"


def function(name, body, arguments, results, dynamic=False):
    """In `body`, `%x` is the argument or result x, and `$x` is its type."""
    types = {key: mlir_type(value, dynamic) for key, value in (arguments | results).items()}
    parameters = ", ".join(f"%{key}: {types[key]}" for key in arguments)
    returned = ", ".join(types[key] for key in results)
    return f"""
        func.func @{name}({parameters}) -> ({returned}) {{
          {Template(body).substitute(types)}
          return {", ".join(f"%{key}" for key in results)} : {returned}
        }}"""


def compare(actual, expected, tolerance=0):
    actual, expected = np.asarray(actual), np.asarray(expected)
    if expected.dtype.kind == "u":  # A result without a mark is signed.
        expected = expected.view(expected.dtype.name[1:])
    if tolerance and ("float" in expected.dtype.name or expected.dtype.kind == "c"):
        assert actual.dtype == expected.dtype
        wide = [x.astype(np.result_type(x.dtype, "float64")) for x in (actual, expected)]
        np.testing.assert_allclose(*wide, rtol=tolerance, atol=tolerance)
    else:
        assert_same(actual, expected)


def check(body, expected, *, dynamic=True, tolerance=0, prelude="", **arguments):
    """Runs `body` with static shapes, then with dynamic ones unless `dynamic` is False.

    `expected` is the value of `%r`, or a dictionary of several results.
    """
    results = expected if isinstance(expected, dict) else {"r": expected}
    names = ["static", "dynamic"][: 1 + dynamic]
    module = el.compile(
        prelude + "".join(function(n, body, arguments, results, n == "dynamic") for n in names)
    )
    before = [np.array(value) for value in arguments.values()]
    for name in names:
        actual = module[name](*arguments.values())
        actual = actual if len(results) > 1 else [actual]
        for got, wanted in zip(actual, results.values(), strict=True):
            compare(got, wanted, tolerance)
        for value, original in zip(arguments.values(), before, strict=True):
            assert_same(value, original)


def named(op, expected, *inputs, init=None, attributes="", **options):
    """Checks one named op of linalg, whose init is all ones unless it is given."""
    operands = dict(zip("abcd", inputs, strict=False))
    values, types = (", ".join(sign + name for name in operands) for sign in "%$")
    check(
        f"%r = linalg.{op} {attributes} ins({values} : {types}) outs(%o : $o) -> $r",
        expected,
        **operands,
        o=np.ones_like(expected) if init is None else init,
        **options,
    )
