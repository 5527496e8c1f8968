"""Runs a function of a namespace on NumPy and on Einloom, and compares."""

from functools import partial

import numpy as np
from arrays import assert_same

import einloom as el


def all_dynamic(position, array):
    """A spec with a name for each size but 1, which would no longer broadcast."""
    sizes = [1 if size == 1 else f"{position}.{axis}" for axis, size in enumerate(array.shape)]
    return el.Spec(sizes, array.dtype)


def run(function, *arrays, dynamic=False):
    """One compilation, for the arrays' shapes or for any."""
    if not dynamic:
        return el.jit(function)(*arrays)
    module = el.jit(function).lower(*map(all_dynamic, range(len(arrays)), arrays))
    compiled = el.compile(module)
    return compiled[next(iter(compiled))](*arrays)


def check_cases(cases, *arrays, dynamic=False, compare=assert_same):
    """Each case is the text of an expression in `xp` and in `a`, `b`, ... They share a kernel."""

    def evaluate(xp, *operands):
        names = {"xp": xp, "np": np, **dict(zip("abcdefg", operands, strict=False))}
        return [eval(case, names) for case in cases]

    results = run(partial(evaluate, el), *arrays, dynamic=dynamic)
    with np.errstate(all="ignore"):
        expected = evaluate(np, *arrays)
    results = results if isinstance(results, tuple) else [results]
    for case, result, wanted in zip(cases, results, expected, strict=True):
        try:
            compare(result, wanted)
        except AssertionError as error:
            raise AssertionError(f"{case}: {error}") from None


def assert_close(actual, expected):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(actual, expected, rtol=2e-5, atol=2e-6)
