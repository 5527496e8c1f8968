"""Formulas for one element of an array, in terms of indices.

Index notation builds them, and so do the array functions. They hold no ops: `loops` emits one
once it is known which indices it ranges over.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from . import promotion, sizes
from .scalars import Scalar
from .sizes import Dim, Size
from .values import Symbolic, Traced


class Loop:
    """The identity of an index, which cannot serve as its own because `==` builds a term."""

    def __init__(self, name: str = "") -> None:
        self.name = name


class Term(Symbolic):
    _operands: tuple[Term, ...] = ()

    def _label(self) -> object:
        """What tells it from other terms of its class with the same operands."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{self._dtype} element in index notation>"


class Number(Term):
    """A constant."""

    def __init__(self, number: Any, dtype: str | None = None) -> None:
        self.number = number
        self._dtype = dtype or promotion.of_number(number)
        self._weak = dtype is None

    def _label(self) -> object:
        return self.number, self._dtype


class Linear(Term):
    """A sum of multiples of indices, and an offset. Without indices it is a size."""

    _dtype = "int64"

    def __init__(self, scales: Mapping[Loop, Dim], offset: Dim = 0) -> None:
        self.scales = dict(scales)
        self.offset = offset
        self._weak = not scales

    def plus(self, other: Linear) -> Linear:
        loops = self.scales | other.scales
        scales = {loop: self.scales.get(loop, 0) + other.scales.get(loop, 0) for loop in loops}
        return Linear(scales, self.offset + other.offset)

    def times(self, factor: Dim) -> Linear:
        scales = {loop: scale * factor for loop, scale in self.scales.items()}
        return Linear(scales, self.offset * factor)

    def span(self, extents: Mapping[Loop, Dim]) -> tuple[Dim, Dim]:
        """The least and the greatest value, provided that no loop is empty."""
        low = high = self.offset
        for loop, scale in self.scales.items():
            low += sizes.minimum(scale, 0) * (extents[loop] - 1)
            high += sizes.maximum(scale, 0) * (extents[loop] - 1)
        return low, high

    def _label(self) -> object:
        scales = {loop: sizes.polynomial_of(scale) for loop, scale in self.scales.items()}
        return scales, sizes.polynomial_of(self.offset)


class Index(Linear):
    """An index alone. It ranges over the axes that it subscripts."""

    def __init__(self, loop: Loop) -> None:
        super().__init__({loop: 1})
        self.loop = loop

    def __repr__(self) -> str:
        return f"<einloom index {self.loop.name}>"


class Read(Term):
    """An element of an array, as that is now."""

    def __init__(self, source: Traced, subscripts: Iterable[Term]) -> None:
        self.source = source
        self.value = source._value
        self._operands = tuple(subscripts)
        self._dtype = source._dtype
        self._weak = source._weak

    def _label(self) -> object:
        return self.value


class Call(Term):
    """A function of other terms."""

    def __init__(
        self,
        name: str,
        formula: Callable[..., Scalar],
        operands: Iterable[Term],
        dtype: str,
        weak: bool = False,
    ) -> None:
        self.name = name
        self.formula = formula
        self._operands = tuple(operands)
        self._dtype = dtype
        self._weak = weak

    def _label(self) -> object:
        return self.name, self._dtype


def offset(size: Dim) -> Linear:
    return Linear({}, size)


def number(value: Any) -> Term:
    """One of Python's numbers, or a size."""
    if isinstance(value, Size):
        return offset(value)
    kind = next((kind for kind in (bool, int, float) if isinstance(value, kind)), complex)
    return Number(kind(value))


def as_linear(term: Term) -> Linear | None:
    if isinstance(term, Number) and term._weak and type(term.number) is int:
        return offset(term.number) if abs(term.number) < 2**63 else None
    return term if isinstance(term, Linear) else None


def cast(term: Term, dtype: str, name: str = "astype") -> Term:
    """The term in another type, by the rules of `astype`."""
    if term._dtype == dtype and not term._weak:
        return term
    if promotion.letter(term._dtype) == "c" and promotion.letter(dtype) not in "cb":
        raise TypeError(f"a cast of {term._dtype} to {dtype} would drop its imaginary part")
    return Call(name, lambda x: x.cast(dtype), [term], dtype)


def convert(term: Term, dtype: str) -> Term:
    """A cast that nobody spelled. As in NumPy, a Python int has to fit its new type."""
    source, target = promotion.letter(term._dtype), promotion.letter(dtype)
    if term._weak and source in "iu" and target in "iu":
        low, high = promotion.integer_range(dtype)
        if isinstance(term, Number) and not low <= term.number <= high:
            shown = term.number if abs(term.number) < 2**128 else "given"
            raise ValueError(f"the Python int {shown} is out of the range of {dtype}")
        if isinstance(term, Linear) and dtype != "int64":
            message = f"the Python int {{}} is out of the range of {dtype}"
            sizes.require(term.offset - low, ValueError, message, term.offset)
            if dtype != "uint64":
                sizes.require(high - term.offset, ValueError, message, term.offset)
    if not isinstance(term, Number) or not term._weak:
        return cast(term, dtype, "convert")
    if source in "iu" and abs(term.number) > sys.float_info.max:
        raise ValueError(f"a Python int is too large for {dtype}")
    if target == "b":
        return Number(bool(term.number), dtype)
    if source in "biu" or target in (source, "c"):
        return Number(term.number, dtype)
    return cast(term, dtype, "convert")


def unconverted(term: Term) -> Term:
    return term._operands[0] if isinstance(term, Call) and term.name == "convert" else term


def walk(roots: Iterable[Term], enters: Callable[[Term], bool] | None = None) -> Iterator[Term]:
    """Each term once, after its operands. A Python loop can build terms too deep to recurse on."""
    seen: set[int] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        term, is_ready = stack.pop()
        if is_ready:
            yield term
        elif id(term) not in seen:
            seen.add(id(term))
            stack.append((term, True))
            if enters is None or enters(term):
                stack.extend((operand, False) for operand in reversed(term._operands))


def loops_in(roots: Iterable[Term]) -> list[Loop]:
    linears = (term for term in walk(roots) if isinstance(term, Linear))
    return list(dict.fromkeys(loop for term in linears for loop in term.scales))


def are_same(a: Sequence[Term], b: Sequence[Term]) -> bool:
    """Whether two lists of terms are spelled alike."""
    return len(a) == len(b) and all(
        x is y
        or (type(x) is type(y) and x._label() == y._label() and are_same(x._operands, y._operands))
        for x, y in zip(a, b, strict=True)
    )
