"""Polynomials in dynamic sizes, and in minima, maxima and quotients of other such polynomials.

Each has one spelling as a tuple, so those that are equal by algebra compare equal.
"""

import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from .. import ir
from ..dialects import arith, tensor
from .state import Trace


class Atom(NamedTuple):
    """A symbol, or one of `_FUNCTIONS` applied to two polynomials."""

    function: str
    symbol: int = 0
    operands: tuple[Any, ...] = ()


_Monomial: TypeAlias = tuple[Atom, ...]
Polynomial: TypeAlias = tuple[tuple[_Monomial, int], ...]

_FUNCTIONS: dict[str, tuple[Callable[[int, int], int], Any]] = {
    "floordiv": (lambda a, b: a // b if b else 0, arith.floordivsi),
    "min": (min, arith.minsi),
    "max": (max, arith.maxsi),
}


def constant(number: int) -> Polynomial:
    return (((), number),) if number else ()


def of_atom(atom: Atom) -> Polynomial:
    return (((atom,), 1),)


def add(a: Polynomial, b: Polynomial) -> Polynomial:
    return _collect([*a, *b])


def multiply(a: Polynomial, b: Polynomial) -> Polynomial:
    return _collect((m + n, c * d) for m, c in a for n, d in b)


def floor_divide(a: Polynomial, b: Polynomial) -> Polynomial:
    """Exact where `b` is `a`, or one term that divides each of `a`'s."""
    if a == b:
        return constant(1)
    (factors, scale), *others = b
    if others or any(c % scale or not Counter(factors) <= Counter(m) for m, c in a):
        return of_atom(Atom("floordiv", operands=(a, b)))
    return _collect(((Counter(m) - Counter(factors)).elements(), c // scale) for m, c in a)


def _collect(terms: Iterable[tuple[Iterable[Atom], int]]) -> Polynomial:
    sums = Counter[_Monomial]()
    for factors, coefficient in terms:
        sums[tuple(sorted(factors))] += coefficient
    return tuple(sorted(term for term in sums.items() if term[1]))


def symbols(polynomial: Polynomial) -> Iterator[int]:
    for monomial, _ in polynomial:
        for atom in monomial:
            if not atom.function:
                yield atom.symbol
            for operand in atom.operands:
                yield from symbols(operand)


def interval(
    polynomial: Polynomial, of_symbol: Callable[[int], tuple[int, int]]
) -> tuple[int, int]:
    """Interval arithmetic. Each function is monotonic in each operand, but for a division by 0."""

    def corners(function: Any, a: Iterable[int], b: Sequence[int]) -> tuple[int, int]:
        values = [function(x, y) for x in a for y in b]
        return min(values), max(values)

    def range_of(atom: Atom) -> tuple[int, int]:
        if not atom.function:
            return of_symbol(atom.symbol)
        a, (low, high) = (interval(operand, of_symbol) for operand in atom.operands)
        near_zero = [value for value in (-1, 0, 1) if low < value < high]
        return corners(_FUNCTIONS[atom.function][0], a, [low, high, *near_zero])

    total = 0, 0
    for monomial, coefficient in polynomial:
        term = coefficient, coefficient
        for atom in monomial:
            term = corners(operator.mul, term, range_of(atom))
        total = corners(operator.add, total, term)
    return total


def build(trace: Trace, polynomial: Polynomial) -> ir.Value:
    if polynomial not in trace.values:
        match polynomial:
            case () | (((), _),):
                number = sum(coefficient for _, coefficient in polynomial)
                value = arith.constant(ir.IndexType.get(), number)
            case (((atom,), 1),) if atom.function:
                operands = [build(trace, operand) for operand in atom.operands]
                value = _FUNCTIONS[atom.function][1](*operands)
            case (((atom,), 1),):
                symbol = trace.symbols[atom.symbol]
                value = tensor.dim(symbol.argument, build(trace, constant(symbol.axis)))
            case (((first, *others), coefficient),):
                rest = build(trace, ((tuple(others), coefficient),))
                value = arith.muli(build(trace, of_atom(first)), rest)
            case _:
                value = arith.addi(build(trace, polynomial[1:]), build(trace, polynomial[:1]))
        trace.values[polynomial] = value
    return trace.values[polynomial]


def spell(trace: Trace, polynomial: Polynomial) -> str:
    def describe(atom: Atom) -> str:
        operands = ", ".join(spell(trace, operand) for operand in atom.operands)
        return f"{atom.function}({operands})" if atom.function else trace.symbols[atom.symbol].name

    terms = (
        " * ".join([str(scale)] * (scale != 1 or not monomial) + list(map(describe, monomial)))
        for monomial, scale in reversed(polynomial)
    )
    return " + ".join(terms).replace("+ -", "- ") or "0"
