# The extension in python/mlir. Its handles are wrapped by `einloom.ir`.

from collections.abc import Sequence
from typing import Any, TypeAlias

# A shape, with None for a dynamic size, and the name of a dtype.
_Operand: TypeAlias = tuple[Sequence[int | None], str]
_Sizes: TypeAlias = Sequence[Sequence[int]] | None

mlir_version: str
max_nesting: int

def einsum_program(
    spec: str, operands: Sequence[_Operand], out_dtype: str | None = None, sizes: _Sizes = None
) -> bytes: ...
def matmul_program(
    a: _Operand, b: _Operand, out_dtype: str | None = None, sizes: _Sizes = None
) -> bytes: ...
def astype_program(operand: _Operand, dtype: str) -> bytes: ...
def promote(*names: str) -> str: ...

Context: Any
Operation: Any

# A value's handle, and the name of its dtype.
_Typed: TypeAlias = tuple[Any, str]

def contract(
    point: Any,
    location: Any,
    operands: Sequence[_Typed],
    spec: str | None,
    out_dtype: str | None,
    sizes: _Sizes,
    /,
) -> _Typed: ...
def astype(point: Any, location: Any, operands: Sequence[_Typed], dtype: str, /) -> _Typed: ...
def apply_named_op(
    point: Any, location: Any, operands: Sequence[_Typed], name: str, attributes: Any, /
) -> _Typed: ...
def named_ops(context: Any, /) -> list[str]: ...
def element_type(context: Any, dtype: str, /) -> Any: ...
def dtype_name(type: Any, /) -> str | None: ...
def constant(type: Any, capsule: object, name: str | None, /) -> Any: ...
def encode_floats(type: Any, values: Sequence[float], /) -> bytes: ...
def decode_float(type: Any, hex_bits: str, /) -> float: ...
