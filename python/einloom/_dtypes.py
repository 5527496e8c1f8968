"""Element types, and the many ways in which a user may name one."""

import builtins
import enum
import importlib
import sys
from typing import Any

import numpy as np

from . import _core


class Kind(enum.IntEnum):
    """The kinds of runtime/abi/element_types.h."""

    BOOL = 0
    SIGNED = 1
    UNSIGNED = 2
    FLOAT = 3
    COMPLEX = 4


class DType:
    """An element type, such as `einloom.float32`. There is one object for each."""

    __slots__ = ("_kind", "_name")

    def __init__(self, name: str, kind: Kind) -> None:
        self._name = name
        self._kind = kind

    @property
    def name(self) -> str:
        """NumPy's name for the type."""
        return self._name

    @property
    def dtype(self) -> np.dtype[Any]:
        """The same type in NumPy, which looks for this attribute on a dtype argument."""
        return numpy_dtype(self._name)

    def __eq__(self, other: object) -> builtins.bool:
        """Each spelling of the type is equal to it, as with NumPy's dtypes."""
        name = _name_of(other)
        return NotImplemented if name is None else name == self._name

    __hash__ = object.__hash__

    def __str__(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"einloom.{self._name}"

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return as_dtype, (self._name,)


BY_NAME = {name: DType(name, Kind(kind)) for name, kind in _core.ELEMENT_TYPES}

# The place in the table of each spelling met so far. Warm calls read only this.
POSITIONS: dict[object, int] = {}


def numpy_dtype(name: str) -> np.dtype[Any]:
    """NumPy's dtype for one of our names."""
    if not hasattr(np, name):
        importlib.import_module("ml_dtypes")  # which teaches NumPy the name
    return np.dtype(name)


def _name_of(spelling: object) -> str | None:
    if isinstance(spelling, DType | str):
        return str(spelling)
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(spelling, torch.dtype):
        return str(spelling).removeprefix("torch.")
    if isinstance(spelling, np.dtype | type):
        try:
            return np.dtype(spelling).name
        except TypeError:
            return None
    return None


def as_dtype(spelling: object, role: str = "dtype") -> DType:
    """The type that a name, or a dtype of ours, NumPy, PyTorch or JAX, stands for."""
    name = _name_of(spelling)
    if name not in BY_NAME:
        raise TypeError(
            f"{role} is {spelling!r}, but one of these element types was expected: "
            + ", ".join(BY_NAME)
        )
    return BY_NAME[name]


def position(spelling: object, role: str) -> int:
    """The place of a type in the table."""
    found = list(BY_NAME).index(as_dtype(spelling, role).name)
    return POSITIONS.setdefault(spelling, found)


def kind_of(name: str) -> Kind:
    """The kind of the type called `name`."""
    return BY_NAME[name]._kind


bool = BY_NAME["bool"]
int4 = BY_NAME["int4"]
int8 = BY_NAME["int8"]
int16 = BY_NAME["int16"]
int32 = BY_NAME["int32"]
int64 = BY_NAME["int64"]
uint4 = BY_NAME["uint4"]
uint8 = BY_NAME["uint8"]
uint16 = BY_NAME["uint16"]
uint32 = BY_NAME["uint32"]
uint64 = BY_NAME["uint64"]
float8_e4m3fn = BY_NAME["float8_e4m3fn"]
float8_e5m2 = BY_NAME["float8_e5m2"]
float16 = BY_NAME["float16"]
bfloat16 = BY_NAME["bfloat16"]
float32 = BY_NAME["float32"]
float64 = BY_NAME["float64"]
complex64 = BY_NAME["complex64"]
complex128 = BY_NAME["complex128"]
