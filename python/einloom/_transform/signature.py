"""What the compiler says about a program: dialects/Derivatives/Description.h has the format."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from .._dtypes import Kind, kind_of
from .._sparse.formats import Format, Level
from .._trace.program import Dynamic, Parameter

__all__ = ["Dynamic", "Signature", "Type"]

# In a program's signature, a dynamic size is None.
Type = Parameter

Shape = tuple[Any, ...]
Choice = Callable[[Any, Any], Any]


def _quotient(a: Any, b: Any) -> Any:
    return 0 if isinstance(b, int) and b == 0 else a // b


# Sizes are not negative, so signs and roundings make no difference.
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "select": lambda condition, a, b: a if condition else b,
    "eq": operator.eq,
    "ne": operator.ne,
    **dict.fromkeys(("divsi", "divui", "floordivsi"), _quotient),
    **dict.fromkeys(("ceildivsi", "ceildivui"), lambda a, b: _quotient(a + b - 1, b)),
    **dict.fromkeys(("remsi", "remui"), lambda a, b: a - _quotient(a, b) * b),
    **{sign + name: getattr(operator, name) for sign in "su" for name in ("lt", "le", "gt", "ge")},
}


def _type(operand: dict[str, Any]) -> Type:
    format = None
    if words := operand["format"]:
        index_bits, _, _, *fields = words
        levels = tuple(Level(*fields[start : start + 4]) for start in range(0, len(fields), 4))
        format = Format(levels, index_bits)
    return Type(tuple(operand["shape"]), operand["dtype"], format=format)


def is_inexact(type: Type) -> bool:
    """Whether it is dense, and of floats or complex numbers."""
    return type.format is None and kind_of(type.dtype) in (Kind.FLOAT, Kind.COMPLEX)


class Signature:
    def __init__(self, description: dict[str, Any]) -> None:
        self.arguments = tuple(map(_type, description["arguments"]))
        self.results = tuple(map(_type, description["results"]))
        # For each result, the argument whose pattern it has, if it is sparse and there is one.
        self.patterns = tuple(result.get("pattern") for result in description["results"])
        self._lines = description["sizes"]
        self._result_lines = [result.get("lines", []) for result in description["results"]]

    def result_shapes(
        self, shapes: Sequence[Shape], minimum: Choice = min, maximum: Choice = max
    ) -> list[Shape]:
        """None stands for a size that depends on more than the shapes of the arguments."""
        choices = {"minsi": minimum, "minui": minimum, "maxsi": maximum, "maxui": maximum}

        @functools.cache
        def evaluate(number: int) -> Any:
            line = self._lines[number]
            if not isinstance(line, list):
                return line
            name, *operands = line
            if name == "size":
                return shapes[operands[0]][operands[1]]
            operation = choices.get(name) or _OPERATIONS.get(name)
            values = [evaluate(operand) for operand in operands]
            is_known = all(value is not None for value in values)
            return operation(*values) if operation and is_known else None

        def shape_of(result: Type, lines: list[int]) -> Shape:
            dynamic = map(evaluate, lines)
            return tuple(next(dynamic, None) if size is None else size for size in result.shape)

        return list(map(shape_of, self.results, self._result_lines))
