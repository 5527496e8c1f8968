"""Polynomials in dynamic sizes, and in minima, maxima and quotients of other such polynomials.

Each has one spelling as a tuple, so those that are equal by algebra compare equal. An atom holds
all that is known of it, so nothing walks the graph below it, which a loop can make very deep.
"""

import operator
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from .. import ir
from ..dialects import arith
from .state import current

LARGEST = 2**63 - 1

# A longer formula says no more in a message than a question mark.
_MAX_NAME_LENGTH = 80

_FUNCTIONS: dict[str, tuple[Callable[[int, int], int], Any]] = {
    "floordiv": (lambda a, b: a // b if b else 0, arith.floordivsi),
    "min": (min, arith.minsi),
    "max": (max, arith.maxsi),
}


@dataclass(frozen=True, order=True)
class Atom:
    """A size of an argument, a run-time int, or one of `_FUNCTIONS` of two polynomials."""

    number: int
    name: str = field(compare=False)
    value: ir.Value = field(compare=False)
    bounds: tuple[int, int] = field(compare=False)
    hint: int | None = field(compare=False)  # its value in the call at hand, if there is one
    sources: frozenset[str] = field(compare=False)  # the arguments' sizes that it depends on


_Monomial: TypeAlias = tuple[Atom, ...]
Polynomial: TypeAlias = tuple[tuple[_Monomial, int], ...]


def constant(number: int) -> Polynomial:
    return (((), number),) if number else ()


def symbol(name: str, value: ir.Value, bounds: tuple[int, int], hint: int | None) -> Polynomial:
    atoms = current().atoms
    atoms[value] = Atom(len(atoms), name, value, bounds, hint, frozenset([name]))
    return (((atoms[value],), 1),)


def call(function: str, a: Polynomial, b: Polynomial) -> Polynomial:
    trace, key = current(), (function, a, b)
    if key not in trace.atoms:
        compute, op = _FUNCTIONS[function]
        with trace.prologue:
            value = op(build(a), build(b))
        # Each function is monotonic in each operand, except around a divisor of 0.
        low, high = interval(b)
        bounds = _corners(compute, interval(a), [low, high, *range(max(low, -1), min(high, 2))])
        x, y = evaluate(a), evaluate(b)
        name = f"{function}({spell(a)}, {spell(b)})"
        trace.atoms[key] = Atom(
            len(trace.atoms),
            name if len(name) <= _MAX_NAME_LENGTH else "?",
            value,
            bounds,
            None if x is None or y is None else compute(x, y),
            sources(a) | sources(b),
        )
    return (((trace.atoms[key],), 1),)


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
        return call("floordiv", a, b)
    return _collect(((Counter(m) - Counter(factors)).elements(), c // scale) for m, c in a)


def sources(polynomial: Polynomial) -> frozenset[str]:
    return frozenset(name for atom in _atoms(polynomial) for name in atom.sources)


def interval(polynomial: Polynomial) -> tuple[int, int]:
    """A least and a greatest value."""
    return _fold(polynomial, lambda atom: atom.bounds)


def evaluate(polynomial: Polynomial) -> int | None:
    """The value in the call at hand, if there is one."""
    if any(atom.hint is None for atom in _atoms(polynomial)):
        return None
    return _fold(polynomial, lambda atom: [atom.hint or 0])[0]


def build(polynomial: Polynomial) -> ir.Value:
    """The `index`, which is built once, at the head of the function."""
    trace = current()
    if polynomial not in trace.values:
        with trace.prologue:
            trace.values[polynomial] = _emit(polynomial)
    return trace.values[polynomial]


def spell(polynomial: Polynomial) -> str:
    terms = (
        " * ".join([str(scale)] * (scale != 1 or not monomial) + [atom.name for atom in monomial])
        for monomial, scale in reversed(polynomial)
    )
    return " + ".join(terms).replace("+ -", "- ") or "0"


def _emit(polynomial: Polynomial) -> Any:
    match polynomial:
        case () | (((), _),):
            return arith.constant(ir.IndexType.get(), sum(number for _, number in polynomial))
        case (((atom,), 1),):
            return atom.value
        case (((first, *others), coefficient),):
            return arith.muli(first.value, build(((tuple(others), coefficient),)))
    return arith.addi(build(polynomial[1:]), build(polynomial[:1]))


def _atoms(polynomial: Polynomial) -> Iterable[Atom]:
    return (atom for monomial, _ in polynomial for atom in monomial)


def _collect(terms: Iterable[tuple[Iterable[Atom], int]]) -> Polynomial:
    sums = Counter[_Monomial]()
    for factors, coefficient in terms:
        sums[tuple(sorted(factors))] += coefficient
    return tuple(sorted(term for term in sums.items() if term[1]))


def _corners(function: Any, a: Sequence[int], b: Sequence[int]) -> tuple[int, int]:
    values = [function(x, y) for x in a for y in b]
    return min(values), max(values)


def _fold(polynomial: Polynomial, extremes: Callable[[Atom], Sequence[int]]) -> tuple[int, int]:
    """Interval arithmetic."""
    total = 0, 0
    for monomial, coefficient in polynomial:
        term = coefficient, coefficient
        for atom in monomial:
            term = _corners(operator.mul, term, extremes(atom))
        total = _corners(operator.add, total, term)
    return total
