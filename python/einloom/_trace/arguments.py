"""Splits a call into the operands that a kernel takes and the key that it is compiled for."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._composite import Composite
from .._dtypes import DType, as_dtype
from .._interop import sparse_library
from .._sparse import formats

# In a key, the place of an operand.
OPERAND = "operand"

# Tuples of arguments are shapes, axes and lists of arrays, so few nest at all.
_MAX_NESTING = 16

_COMPILE_TIME = {int, bool, str, type(None), DType}

# The classes of the arrays met so far, so that a warm call need not ask again.
ARRAY_TYPES: set[type] = set()


@dataclass(frozen=True, init=False)
class Spec:
    """An array's shape, type and format, for `lower`. A string in `shape` names a dynamic size."""

    shape: tuple[int | str, ...]
    dtype: DType
    format: Any

    def __init__(self, shape: Sequence[int | str], dtype: object, format: object = None) -> None:
        if not isinstance(shape, tuple | list):
            raise TypeError(f"Spec: shape is {shape!r}, but must be a tuple of ints and strings")
        checked = tuple(map(self._checked, shape))
        if format is not None:
            format = formats.checked(format, "Spec: format")
            formats.parse(format, checked, "Spec: format")
        vars(self).update(shape=checked, dtype=as_dtype(dtype, "Spec: dtype"), format=format)

    @staticmethod
    def _checked(size: object) -> int | str:
        if isinstance(size, str):
            return size
        if not isinstance(size, int | np.integer):
            raise TypeError(f"Spec: a size is {size!r}, but must be an int or a string")
        if not 0 <= size < 2**63:
            raise ValueError(f"Spec: a size is {size}, but must be from 0 to 2**63 - 1")
        return int(size)


def is_array(value: object) -> bool:
    if isinstance(value, np.generic | Spec) or hasattr(type(value), "__dlpack__"):
        return True
    if sparse_library(value):
        return True
    try:
        memoryview(value).release()  # type: ignore[arg-type]
    except TypeError:
        return type(value).__name__ == "PyCapsule"
    return True


def split(value: Any, operands: list[Any], floats: bool = True, depth: int = 0) -> Hashable:
    """The key of one argument. Its operands are appended, with floats among them if `floats`."""
    kind: Any = type(value)
    if kind in ARRAY_TYPES:
        operands.append(value)
        return OPERAND
    if kind in _COMPILE_TIME:
        return kind, value  # with the type, since 1 == True
    if isinstance(value, tuple | list):
        if depth == _MAX_NESTING:
            raise ValueError(f"an argument nests tuples more than {_MAX_NESTING} deep")
        return kind, tuple(split(item, operands, False, depth + 1) for item in value), len(value)
    if isinstance(value, Composite):
        arrays, static = value._flatten()
        operands.extend(arrays)
        return kind, static, len(arrays)
    is_float = kind in (float, complex)
    if is_float and not floats:
        return kind, repr(value), None  # since 0.0 == -0.0, and NaN equals nothing
    if isinstance(value, np.generic) and not floats:
        return split(value.item(), operands, False, depth)
    if is_float or is_array(value):
        if hasattr(kind, "__dlpack__") or sparse_library(value):
            ARRAY_TYPES.add(kind)
        operands.append(value)
        return OPERAND
    if not isinstance(value, Hashable):
        raise TypeError(
            f"an argument is of type {kind.__name__}, but must be an array, a number, "
            "or something hashable to compile for"
        )
    return kind, value


def join(key: Any, operands: Iterator[Any]) -> Any:
    """The argument that `split` gave `key` for, with other operands."""
    if key == OPERAND:
        return next(operands)
    kind, value, *rest = key
    if not rest:
        return value
    if rest == [None]:
        return kind(value)
    if issubclass(kind, Composite):
        return kind._unflatten([next(operands) for _ in range(rest[0])], value)
    items = [join(item, operands) for item in value]
    return getattr(kind, "_make", kind)(items)


def join_call(key: Any, operands: Iterable[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Positional and keyword arguments.

    `key` is the number of operands if that is all, or the arguments' keys and the last ones' names.
    """
    keys, names = ([OPERAND] * key, ()) if isinstance(key, int) else key
    remaining = iter(operands)
    arguments = tuple(join(each, remaining) for each in keys)
    first = len(arguments) - len(names)
    return arguments[:first], dict(zip(names, arguments[first:], strict=True))
