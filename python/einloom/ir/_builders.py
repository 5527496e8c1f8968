"""The compiler's type-polymorphic builders, applied at the current insertion point.

MLIR's integers have no sign, so each value comes with the name of its dtype.
"""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .. import _mlir
from ._attribute_builders import named_op_attributes
from ._attributes import Attribute, DictAttr
from ._blocks import Value, resolve_place
from ._context import Context, expect_in, resolve_context
from ._types import Type

# The shape of each operand in the call at hand. It checks dynamic sizes, shows which of
# them broadcast, and guides the order of contractions.
Sizes = Sequence[Sequence[int]] | None


class Typed(NamedTuple):
    """A tensor or a scalar, and the name of its element type."""

    value: Value
    dtype: str


def element_type(dtype: str, context: Context | None = None) -> Type:
    """The signless type of a dtype's name."""
    context = resolve_context(context)
    return Type._wrap(context, _mlir.element_type(context._handle, dtype))


def dtype_name(type: Type) -> str | None:
    """The dtype of a scalar type, which is signed if the type is signless."""
    return _mlir.dtype_name(type._handle)


def sparse_encoding(levels: Sequence[Sequence[int]], index_bits: int) -> Attribute:
    """The encoding of a format."""
    context = resolve_context(None)
    return Attribute._wrap(context, _mlir.sparse_encoding(context._handle, levels, index_bits))


def encode_if_sparse(result: Value, encoding: Any) -> bool:
    """Give a new elementwise generic's result the encoding, if it keeps zeros."""
    return _mlir.encode_if_sparse(result._handle, encoding._handle)


@functools.cache
def named_ops() -> tuple[str, ...]:
    """The names that `named_op` takes."""
    names = sorted(_mlir.named_ops(Context()._handle))
    return tuple(name.removeprefix("linalg.") for name in names)


def _build(function: Any, operands: Iterable[tuple[Value, str]], *arguments: object) -> Typed:
    location, point = resolve_place(None, None)
    if point is None:
        raise ValueError("there is no insertion point")
    handles = [
        (expect_in(point.context, value, Value, f"operand {i}")._handle, dtype)
        for i, (value, dtype) in enumerate(operands)
    ]
    handle, dtype = function(point._handle, location._handle, handles, *arguments)
    return Typed(Value._wrap(point.context, handle), dtype)


def check_einsum(spec: str, operands: Iterable[tuple[Value, str]], sizes: Sizes = None) -> None:
    """Raise what `einsum` would about the spec and the shapes."""
    _mlir.check_einsum(spec, [value._handle for value, _ in operands], sizes)


def einsum(
    spec: str,
    operands: Iterable[tuple[Value, str]],
    out_dtype: str | None = None,
    sizes: Sizes = None,
    encoding: Attribute | None = None,
) -> Typed:
    handle = None if encoding is None else encoding._handle
    return _build(_mlir.contract, operands, spec, out_dtype, sizes, handle)


def matmul(
    a: tuple[Value, str], b: tuple[Value, str], out_dtype: str | None = None, sizes: Sizes = None
) -> Typed:
    return _build(_mlir.contract, [a, b], None, out_dtype, sizes, None)


def astype(operand: tuple[Value, str], dtype: str) -> Typed:
    """Cast a tensor with a `linalg.generic`, or a scalar with plain `arith` ops."""
    return _build(_mlir.astype, [operand], dtype)


def named_op(
    name: str, ins: Iterable[tuple[Value, str]], outs: tuple[Value, str], **attributes: object
) -> Typed:
    """One of `named_ops()`, with Einloom's casts, signs and accumulator type."""
    converted = DictAttr.get(named_op_attributes(attributes, resolve_context(None)))
    return _build(_mlir.apply_named_op, [*ins, outs], f"linalg.{name}", converted._handle)
