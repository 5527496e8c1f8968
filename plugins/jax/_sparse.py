"""Sparse operands under JAX's transformations.

A pattern that is known while tracing becomes part of the program, so it is checked once and keeps
its transpose from run to run. The index arrays of a traced BCOO or BCSR are operands, which the
handler checks and sorts in each run. Only then is the number of distinct entries known, so their
values are in the pattern's order, followed by zeros up to the number of given entries.
"""

# Much of JAX has no annotations.
# mypy: allow-untyped-calls

import functools
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

import jax
import jax.numpy as jnp

from .._quantize import QuantizedTensor
from .._sparse.making import from_parts
from .._sparse.parts import Parts, parts_of
from .._sparse.pattern import Pattern
from .._sparse.tensor import Tensor
from .._sparse.values import _add_at
from . import _ffi
from ._ffi import Indexed
from ._primitive import PatternArgument


class _TracedPattern:
    def __init__(self, source: Indexed, arrays: Sequence[Any], nnz: int) -> None:
        self.source = source
        self.shape, self.format = source
        self.arrays = tuple(arrays)
        self.nnz = nnz  # at most

    def _refuse(self) -> NoReturn:
        raise TypeError(
            "the indices of this sparse tensor are traced, so only its values and Einloom's "
            "functions can be used until it is returned from jax.jit"
        )

    handle = transposed = property(_refuse)


class _TracedTensor(Tensor):
    """A result on the pattern of a traced operand. It leaves `jax.jit` as a plain `Tensor`."""

    _pattern: Any

    @staticmethod
    def _of(pattern: Any, values: Any) -> Tensor:
        self = object.__new__(_TracedTensor)
        self._pattern, self._values = pattern, values
        return self

    def with_values(self, values: Any, /) -> Tensor:
        return self._of(self._pattern, super().with_values(values).values)


def _is_traced(array: Any) -> bool:
    return isinstance(array, jax.core.Tracer)


def take_apart(operand: Any, role: str) -> tuple[PatternArgument, Any] | None:
    """The pattern of a sparse operand, and its values in that pattern's order."""
    if isinstance(operand, _TracedTensor):
        return PatternArgument(operand._pattern.source, operand._pattern.arrays), operand.values
    if not isinstance(operand, Tensor):
        if (parts := parts_of(operand, role)) is None:
            return None
        if any(map(_is_traced, parts.arrays)):
            return _take_apart_traced(parts, role)
        with jax.ensure_compile_time_eval():
            operand = from_parts(parts, role)
    return PatternArgument(operand._pattern), operand.values


def _take_apart_traced(parts: Parts, role: str) -> tuple[PatternArgument, Any]:
    source, count = Indexed(parts.shape, parts.format), parts.values.shape[0]
    if count >= 2**31:
        raise ValueError(f"{role} has {count} traced indices, but the limit is 2**31 - 1")
    if parts.arrays[-1].shape != (count,):
        raise ValueError(f"{role} has {count} values for {parts.arrays[-1].size} indices")
    arrays = tuple(map(jnp.asarray, parts.arrays))
    order = jax.ffi.ffi_call(
        _ffi.ORDER, jax.ShapeDtypeStruct((count,), np.int32), vmap_method="sequential"
    )
    places: Any = order(*arrays, key=_orderer(role, source).key)
    return PatternArgument(source, arrays), _add_at(parts.values, places, count + 1)[:count]


@functools.cache
def _orderer(role: str, source: Indexed) -> _ffi.Lease:
    """It has no code and no arrays, so it may as well stay."""
    return _ffi.bind(role, None, [source])


def put_together(pattern: PatternArgument, values: Any) -> Tensor:
    if isinstance(pattern.source, Pattern):
        return Tensor._of(pattern.source, values)
    return _TracedTensor._of(_TracedPattern(pattern.source, pattern.arrays, len(values)), values)


def _unflatten_traced(static: tuple[Indexed, int], leaves: Sequence[Any]) -> Any:
    (source, count), (values, *arrays) = static, leaves
    if not all(isinstance(x, jax.Array) and not _is_traced(x) and x.ndim == 1 for x in leaves):
        return _TracedTensor._of(_TracedPattern(source, arrays, count), values)
    parts = Parts(source.format, source.shape, tuple(arrays), np.zeros(count, bool), is_padded=True)
    pattern = from_parts(parts)._pattern
    return Tensor._of(pattern, values[: pattern.nnz])


jax.tree_util.register_pytree_with_keys(
    Tensor,
    lambda x: ([(jax.tree_util.GetAttrKey("values"), x._values)], x._pattern),
    lambda pattern, leaves: Tensor._of(pattern, *leaves),
)
jax.tree_util.register_pytree_node(
    _TracedTensor,
    lambda x: ((x._values, *x._pattern.arrays), (x._pattern.source, x._pattern.nnz)),
    _unflatten_traced,
)
jax.tree_util.register_pytree_node(
    QuantizedTensor,
    QuantizedTensor._flatten,
    lambda static, leaves: QuantizedTensor._unflatten(leaves, static),
)
