"""Compiles a program and calls it in several ways, each of which has to give the oracle's results.

The calls differ in the side on which operands touch a guard page, in the number of threads, and in
`out=`. They all have to give the same bits.
"""

import os
import re
import types
from unittest import mock

import numpy as np

import einloom as el
from einloom import _operations
from einloom._sparse import formats, making
from einloom._sparse.parts import parts_of

from .draft import INVALID
from .expect import Gradients, Mismatch, Results
from .memory import SIDES, Guarded
from .oracle.values import Unfit

# The derivatives of sparse programs that docs/derivatives.md says are refused.
_REFUSALS = re.compile(
    "the derivative of .* is not supported for (a )?sparse|whose result is sparse"
)


def _spelling(format):
    is_block = isinstance(format, tuple) and isinstance(format[0], int)
    return el.sparse.bsr(*format) if is_block else format


def _sparse(x, data, side):
    format = formats.parse(_spelling(x.format), data.shape, x.name, x.index_bits)
    stored = data != 0
    parts = parts_of(el.sparse.from_coo(np.argwhere(stored), data[stored], data.shape, format))
    values, *arrays = (Guarded(each, side).array for each in (parts.values, *parts.arrays))
    return making.from_parts(parts._replace(arrays=arrays, values=values), borrow=True)


def operand(x, data, side, writable=False):
    if x.role == "number":
        return data.item()
    return _sparse(x, data, side) if x.format else Guarded(data, side, x.layout, writable).array


def _declared(x, example):
    if x.role == "number":
        return example
    sizes = [size[0] if len(set(size)) == 1 else str(size) for size in x.sizes]
    return el.Spec(sizes, x.dtype, x.format and _spelling(x.format))


class _Kernel:
    """The program as a function of its arguments, which gives a list."""

    def __init__(self, program, data):
        self.arguments = [x for x in program.inputs if x.role != "captured"]
        names = [x.name for x in self.arguments]
        captured = [x for x in program.inputs if x.role == "captured"]
        constants = {x.name: operand(x, data[x.name], "end") for x in captured}
        # A block's size stands for its format in the text.
        blocks = r"(format=|convert\()(\(\d+, \d+\))"
        statements = [re.sub(blocks, r"\1xp.sparse.bsr\2", each) for each in program.statements]

        def function(*operands):
            values = {name: el.asarray(constant) for name, constant in constants.items()}
            values |= dict(zip(names, operands, strict=True))
            values = program.changed(statements=statements).run(el, values)
            results = tuple(values[name] for name in program.results)
            return results if len(results) > 1 else results[0]

        self._call = function if program.mode == "eager" else el.jit(function)
        if program.varied:
            self._call = el.grad(self._call, tuple(map(names.index, program.varied)))
        if program.mode == "lowered":
            module = el.compile(self._call.lower(*(_declared(x, 1.0) for x in self.arguments)))
            self._call = module[next(iter(module))]

    def __call__(self, operands, threads, out=()):
        el.set_num_threads(threads)
        options = {"out": tuple(out) if len(out) > 1 else out[0]} if out else {}
        results = self._call(*operands, **options)
        return list(results) if isinstance(results, tuple) else [results]

    def operands(self, data, side, writable=()):
        return [operand(x, data[x.name], side, x in writable) for x in self.arguments]


def _dense(result, format=True):
    """`format` is the oracle's."""
    if not isinstance(result, el.sparse.Tensor):
        if format not in (None, True):
            raise Mismatch(f"wrong format: a result is dense, not {format}")
        return np.asarray(result)
    if format is not True and (not format or not _has_format(result, format)):
        raise Mismatch(f"wrong format: a result is {result.format}, not {format}")
    return np.asarray(result.to_dense())


def _has_format(tensor, format):
    return parts_of(tensor).format.levels == formats.levels_of(_spelling(format), tensor.ndim)


def _require_same_bits(results, first, circumstance):
    for position, (result, wanted) in enumerate(zip(map(_dense, results), first, strict=True)):
        with np.errstate(invalid="ignore"):
            # Which of two NaNs an operation passes on is left open.
            ours, theirs = (np.where(x != x, np.zeros_like(x), x) for x in (result, wanted))
            is_same = np.array_equal(result != result, wanted != wanted)
        if not is_same or ours.tobytes() != theirs.tobytes():
            raise Mismatch(f"other bits: result {position} changes {circumstance}")


def _check_call(program, kernel, data, expected):
    results = kernel(kernel.operands(data, "end"), threads=1)
    first = list(map(_dense, results, expected.formats))
    expected.check(first)
    _require_same_bits(kernel(kernel.operands(data, "start"), threads=3), first, "on 3 threads")
    if program.mode == "eager":
        return

    dense = [n for n, result in enumerate(results) if not isinstance(result, el.sparse.Tensor)]
    for side, threads in zip(SIDES, (2, 1), strict=True):
        outs = {n: Guarded(np.ones_like(first[n]), side, program.out, True) for n in dense}
        out = [outs[n].array if n in outs else None for n in range(len(first))]
        _require_same_bits(kernel(kernel.operands(data, side), threads, out), first, "with out=")
        if any(each.has_stray_writes() for each in outs.values()):
            raise Mismatch("stray write: a byte beside the elements of out= has changed")

    # Each result goes over an argument of its type, if there is one.
    free = [x for x in kernel.arguments if x.role == "argument" and not x.format]
    free, targets = [x for x in free if 0 not in x.layout.steps], {}
    for n in dense:
        for x in free:
            is_like = (data[x.name].dtype, data[x.name].shape) == (first[n].dtype, first[n].shape)
            if is_like and x not in targets.values():
                targets.setdefault(n, x)
    if targets:
        operands = kernel.operands(data, "end", targets.values())
        by_input = dict(zip(kernel.arguments, operands, strict=True))
        out = [by_input.get(targets.get(n)) for n in range(len(first))]
        _require_same_bits(kernel(operands, 2, out), first, "in place")


def _forget_kernels():
    """So that the functions which run eagerly follow the environment."""
    _operations.forget()
    for function in [*vars(el).values(), *vars(el.linalg).values()]:
        if isinstance(function, types.FunctionType) and hasattr(function, "_jit"):
            function._jit._entries.clear()


def check(program):
    """Raises on a fault. Otherwise it says how the program fared, in a word."""
    try:
        data = [program.data(call) for call in range(program.calls)]
        expected = [(Gradients if program.varied else Results)(program, each) for each in data]
    except (*INVALID, NameError) as error:
        raise Unfit from error
    for lowering in program.lowerings:
        reference = str(int(lowering == "reference"))
        settings = {"EINLOOM_REFERENCE": reference, "_EINLOOM_TILES": program.tiles}
        with mock.patch.dict(os.environ, settings, _EINLOOM_VERIFY="1"):
            _forget_kernels()
            try:
                kernel = _Kernel(program, data[0])
                for arguments, wanted in zip(data, expected, strict=True):
                    _check_call(program, kernel, arguments, wanted)
            except el.CompileError as error:
                if program.varied and _REFUSALS.search(str(error)):
                    return "refused"
                raise
    return "exact" if all(each.is_exact for each in expected) else "close"
