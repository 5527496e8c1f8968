"""The compiler's type-polymorphic builders, applied at the current insertion point.

MLIR's integers have no sign, so each value comes with the name of its dtype.
"""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .. import _mlir
from ._attribute_builders import named_op_attributes
from ._attributes import DictAttr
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


def einsum(
    spec: str,
    operands: Iterable[tuple[Value, str]],
    out_dtype: str | None = None,
    sizes: Sizes = None,
) -> Typed:
    return _build(_mlir.contract, operands, spec, out_dtype, sizes)


def matmul(
    a: tuple[Value, str], b: tuple[Value, str], out_dtype: str | None = None, sizes: Sizes = None
) -> Typed:
    return _build(_mlir.contract, [a, b], None, out_dtype, sizes)


def astype(operand: tuple[Value, str], dtype: str) -> Typed:
    """Cast a tensor with a `linalg.generic`, or a scalar with plain `arith` ops."""
    return _build(_mlir.astype, [operand], dtype)


def named_op(
    name: str, ins: Iterable[tuple[Value, str]], outs: tuple[Value, str], **attributes: object
) -> Typed:
    """One of `named_ops()`, with Einloom's casts, signs and accumulator type."""
    converted = DictAttr.get(named_op_attributes(attributes, resolve_context(None)))
    return _build(_mlir.apply_named_op, [*ins, outs], f"linalg.{name}", converted._handle)
