"""Eager elementwise functions of sparse tensors and Python's numbers, such as `A / 2.0`.

A kernel takes such numbers at run time, so it cannot know that unstored entries give zero. To
compile for each number would be slow. Here a call's numbers choose between a few kernels.
"""

import functools
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from .._dtypes import as_dtype
from .._interop import sparse_library
from .._sparse.parts import parts_of
from .._trace import arguments
from .._trace.jit import Jit


def sparse_result(function: Jit, key: Hashable, operands: Sequence[Any]) -> Any:
    """The result of the call, or None if the ordinary kernel serves as well."""
    if not any(map(sparse_library, operands)):
        return None
    arrays = [i for i, x in enumerate(operands) if not _is_number(x)]
    if len(arrays) == len(operands):
        return None
    if len(arrays) > 1:
        zeros = tuple((i, repr(x), x) for i, x in enumerate(operands) if _is_number(x) and x == 0)
        return _with_constants(function, key, zeros)(*operands) if zeros else None
    (position,), probe = arrays, list(operands)
    parts = parts_of(operands[position])
    assert parts is not None
    probe[position] = np.zeros((), as_dtype(parts.values.dtype).dtype)
    if function._call_split(key, probe):
        return None
    return _on_values(function, key, position)(*operands)


def _is_number(operand: object) -> bool:
    return isinstance(operand, int | float | complex | np.generic)


def _variant(function: Jit, key: Hashable, adapt: Any) -> Jit:
    """`adapt(call, operands)` as a kernel, where `call` applies `function` to a list of them."""

    def call(operands: Sequence[Any]) -> Any:
        args, kwargs = arguments.join_call(key, operands)
        return function(*args, **kwargs)

    def variant(*operands: Any) -> Any:
        return adapt(call, list(operands))

    variant.__name__ = function.__name__
    return Jit(variant, builtin=True, run_time=range(3))


@functools.lru_cache
def _on_values(function: Jit, key: Hashable, position: int) -> Jit:
    """For numbers with which a zero stays zero."""

    def adapt(call: Any, operands: list[Any]) -> Any:
        tensor, operands[position] = operands[position], operands[position].values
        return tensor.with_values(call(operands))

    return _variant(function, key, adapt)


@functools.lru_cache
def _with_constants(function: Jit, key: Hashable, zeros: Sequence[tuple[int, str, Any]]) -> Jit:
    """Each zero comes with its spelling, since `0 == 0.0 == -0.0`."""

    def adapt(call: Any, operands: list[Any]) -> Any:
        for position, _, zero in zeros:
            operands[position] = zero
        return call(operands)

    return _variant(function, key, adapt)
