"""The rules for element types, which the tracer knows by their names."""

import functools
from collections.abc import Iterable
from typing import Protocol

from .. import _mlir
from .._dtypes import Kind, as_dtype, kind_of, numpy_dtype
from .._operations import NARROW, promote_weakly
from .state import current

STORAGE_TYPES = ("int4", "uint4", "float8_e4m3fn", "float8_e5m2")

_LETTERS = dict(zip(Kind, "biufc", strict=True))


class Typed(Protocol):
    _dtype: str
    _weak: bool  # as Python's numbers are


def letter(dtype: str) -> str:
    """The kind of a type, as NumPy spells it: one of "biufc"."""
    return _LETTERS[kind_of(dtype)]


def bits(dtype: str) -> int:
    return 4 if dtype.endswith("int4") else 8 * numpy_dtype(dtype).itemsize


def default(dtype: str) -> str:
    """A type that nobody asked for, in the width that the caller's framework holds."""
    return NARROW.get(dtype, dtype) if current().narrow else dtype


def requested(dtype: object, function: str, otherwise: str) -> str:
    """The name of a `dtype=` argument."""
    return otherwise if dtype is None else request(dtype, f"{function}: dtype")


def request(dtype: object, role: str) -> str:
    """The name of a type that the user has asked for, which a result therefore keeps."""
    name = as_dtype(dtype, role).name
    current().requested.add(name)
    return name


def of_number(number: complex) -> str:
    """The widest type of a Python number's kind."""
    if isinstance(number, bool):
        return "bool"
    if isinstance(number, int):
        return "uint64" if number >= 2**63 else "int64"
    return "float64" if isinstance(number, float) else "complex128"


def promote(operands: Iterable[Typed]) -> str:
    """The common type. A weak operand decides it only if its kind is the highest."""
    strong: set[str] = set()
    weak: set[str] = set()
    for operand in operands:
        (weak if operand._weak else strong).add(operand._dtype)
    if not strong:
        return _mlir.promote(*weak)
    result = functools.reduce(promote_weakly, sorted(weak), _mlir.promote(*strong))
    return result if result in strong else default(result)


def inexact(dtype: str) -> str:
    """The narrowest float of NumPy's that holds an integer type; any other type itself."""
    if letter(dtype) in "fc":
        return dtype
    return default(f"float{min(max(2 * bits(dtype), 16), 64)}")


def accumulator(dtype: str) -> str:
    """The type that sums and long formulas are computed in."""
    return "float32" if letter(dtype) == "f" and bits(dtype) < 32 else dtype


def real_part(dtype: str) -> str:
    return f"float{bits(dtype) // 2}" if letter(dtype) == "c" else dtype


def integer_range(dtype: str) -> tuple[int, int]:
    if dtype == "bool":
        return 0, 1
    count = 1 << bits(dtype)
    return (0, count - 1) if letter(dtype) == "u" else (-count // 2, count // 2 - 1)


def check_kind(function: str, dtype: str, letters: str) -> None:
    """Refuse a type that `function` does not compute in."""
    if dtype in STORAGE_TYPES:
        raise TypeError(
            f"{function}: {dtype} is only for storage; cast it with einloom.astype first"
        )
    if letter(dtype) not in letters:
        names = {"b": "bool", "i": "an integer", "f": "a real float", "c": "a complex"}
        expected = " or ".join(name for kind, name in names.items() if kind in letters)
        raise TypeError(f"{function}: the type is {dtype}, but {expected} type was expected")
