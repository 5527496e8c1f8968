"""Sizes that are known only at run time, as polynomials in the arguments' dynamic sizes.

A polynomial has one spelling, so `n + 1 - 1` is `n`, and `n - n` is a Python int. Comparing a
`Size` or reading it as a number is for users: it makes the size static, or raises. The tracer
asks `is_same` and `at_least`, which only say what can be proved, or has `require` check.
"""

from __future__ import annotations

import functools
import numbers
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from .. import ir
from ..dialects import arith, loom, tensor
from . import polynomials
from .polynomials import Polynomial
from .state import Trace, current

# The checks of an int's range subtract a bound from it, which must not overflow.
MAX_RUN_TIME_INT = 2**62


def _operator(symbolic: Any, plain: Any, reflected: bool = False) -> Any:
    """An operator that stays symbolic with an integer, and reads the size with a float."""

    def method(self: Size, other: Any) -> Any:
        operands: list[Any]
        if isinstance(other, numbers.Integral) and symbolic:
            function, operands = symbolic, [self, as_dim(other)]
        elif isinstance(other, numbers.Number):
            function, operands = plain, [int(self), other]
        else:
            return NotImplemented
        return function(*(reversed(operands) if reflected else operands))

    return method


def _comparison(compare: Callable[[Any, Any], bool]) -> Any:
    def method(self: Size, other: Any) -> Any:
        if not isinstance(other, numbers.Integral):
            return compare(int(self), other) if isinstance(other, float) else NotImplemented
        difference = self - other
        low, high = bounds(difference)
        outcomes = {compare(value, 0) for value in (low, high, min(max(0, low), high))}
        if len(outcomes) == 1:
            return outcomes.pop()
        if isinstance(other, Size) and hint(difference) == 0:
            # Sizes that are equal now usually stay so. If not, the call is traced again.
            require_same(self, other, "the sizes {} and {} differ")
            return compare(0, 0)
        return compare(int(difference), 0)

    return method


def _add(a: Dim, b: Dim) -> Dim:
    return _dim(polynomials.add(polynomial_of(a), polynomial_of(b)))


def _multiply(a: Dim, b: Dim) -> Dim:
    return _dim(polynomials.multiply(polynomial_of(a), polynomial_of(b)))


def _subtract(a: Dim, b: Dim) -> Dim:
    return _add(a, _multiply(b, -1))


def _floor_divide(a: Dim, b: Dim) -> Dim:
    if is_same(b, 0):
        raise ZeroDivisionError("integer division of a size by zero")
    return _dim(polynomials.floor_divide(polynomial_of(a), polynomial_of(b)))


def _remainder(a: Dim, b: Dim) -> Dim:
    return a - a // b * b


class Size:
    """An entry of a traced shape that is dynamic. Integer arithmetic keeps it so."""

    __slots__ = ("_polynomial", "_trace")

    def __init__(self, trace: Trace, polynomial: Polynomial) -> None:
        self._trace = trace
        self._polynomial = polynomial

    def __index__(self) -> int:
        if (value := hint(self)) is None:
            raise TypeError(
                f"the size {self} is dynamic, so Python cannot read it as a number; "
                "give it a value in its Spec, or compute with einloom.asarray(size)"
            )
        self._trace.pinned.update(polynomials.sources(self._polynomial))
        return value

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __hash__(self) -> int:
        return hash(self._polynomial if hint(self) is None else int(self))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(int, name):
            raise AttributeError(f"a size has no attribute {name!r}")
        return getattr(int(self), name)

    def __format__(self, spec: str) -> str:
        return format(int(self), spec) if spec or hint(self) is not None else repr(self)

    def __str__(self) -> str:
        return format(self)

    def __repr__(self) -> str:
        value = hint(self)
        return polynomials.spell(self._polynomial) if value is None else str(value)

    def __neg__(self) -> Dim:
        return _multiply(self, -1)

    def __pos__(self) -> Dim:
        return self

    def __abs__(self) -> Dim:
        return maximum(self, -self)

    __add__ = __radd__ = _operator(_add, operator.add)
    __mul__ = __rmul__ = _operator(_multiply, operator.mul)
    __sub__ = _operator(_subtract, operator.sub)
    __rsub__ = _operator(_subtract, operator.sub, reflected=True)
    __floordiv__ = _operator(_floor_divide, operator.floordiv)
    __rfloordiv__ = _operator(_floor_divide, operator.floordiv, reflected=True)
    __mod__ = _operator(_remainder, operator.mod)
    __rmod__ = _operator(_remainder, operator.mod, reflected=True)
    __truediv__ = _operator(None, operator.truediv)
    __rtruediv__ = _operator(None, operator.truediv, reflected=True)
    __pow__ = _operator(None, operator.pow)
    __rpow__ = _operator(None, operator.pow, reflected=True)
    __eq__ = _comparison(operator.eq)
    __ne__ = _comparison(operator.ne)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)


numbers.Integral.register(Size)

Dim: TypeAlias = int | Size
Shape: TypeAlias = tuple[Dim, ...]


def of_argument(name: str, argument: ir.Value, axis: int, hint: int | None) -> Dim:
    """A size with a hint is at least 2, since smaller ones get kernels of their own."""
    bounds = 0 if hint is None else 2, polynomials.LARGEST
    with current().prologue:
        return _dim(polynomials.symbol(name, tensor.dim(argument, as_value(axis)), bounds, hint))


def of_length(vector: ir.Value) -> Dim:
    """The length of a vector that the function has just computed."""
    length, trace = tensor.dim(vector, as_value(0)), current()
    trace.advance_prologue()
    name = f"nnz{len(trace.atoms)}"
    return _dim(polynomials.symbol(name, length, (0, polynomials.LARGEST), None))


def of_int(name: str, argument: ir.Value) -> Dim:
    """A Python int that is passed at run time, as a 0-d tensor."""
    with current().prologue:
        value = arith.index_cast(ir.IndexType.get(), tensor.extract(argument, []))
    return _dim(polynomials.symbol(name, value, (-MAX_RUN_TIME_INT, MAX_RUN_TIME_INT), None))


def as_dim(value: Any, role: str = "a size") -> Dim:
    if isinstance(value, Size):
        return value
    if not hasattr(value, "__index__"):
        raise TypeError(f"{role} is {value!r}, but must be an integer")
    if abs(number := operator.index(value)) > polynomials.LARGEST:
        raise ValueError(f"{role} does not fit 64 bits")
    return number


def is_same(a: Dim, b: Dim) -> bool:
    """Whether two sizes are equal in every call."""
    return polynomial_of(a) == polynomial_of(b)


def is_same_shape(a: Sequence[Dim], b: Sequence[Dim]) -> bool:
    return len(a) == len(b) and all(map(is_same, a, b))


def at_least(a: Dim, b: Dim) -> bool:
    """Whether `a >= b` in every call."""
    return bounds(a - b)[0] >= 0


def minimum(a: Dim, b: Dim) -> Dim:
    return b if at_least(a, b) else a if at_least(b, a) else _call("min", a, b)


def maximum(a: Dim, b: Dim) -> Dim:
    return a if at_least(a, b) else b if at_least(b, a) else _call("max", a, b)


def product(sizes: Iterable[Dim]) -> Dim:
    return functools.reduce(_multiply, [1, *sizes])


def hint(size: Dim) -> int | None:
    """The value in the call at hand, if there is one."""
    return size if isinstance(size, int) else polynomials.evaluate(size._polynomial)


def bounds(size: Dim) -> tuple[int, int]:
    return polynomials.interval(polynomial_of(size))


def as_value(size: Dim) -> ir.Value:
    return polynomials.build(polynomial_of(size))


def require(slack: Dim, error: type[Exception], message: str, *values: Dim) -> None:
    """Raise `error`, now or in the call, unless `slack >= 0`. Each `{}` takes one of `values`."""
    low, high = bounds(slack)
    if high < 0 or (hint(slack) or 0) < 0:
        raise error(_fill(message, values))
    if low < 0:
        _check(arith.CmpIPredicate.sge, slack, 0, error, message, values)


def require_same(a: Dim, b: Dim, message: str) -> Dim:
    """The size that two must share, static if either is. `message` has a `{}` for each."""
    if not is_same(a, b):
        low, high = bounds(a - b)
        if low > 0 or high < 0 or hint(a - b):
            raise ValueError(_fill(message, (a, b)))
        _check(arith.CmpIPredicate.eq, a, b, ValueError, message, (a, b))
    return b if isinstance(b, int) else a


def describe(shape: Sequence[Dim]) -> str:
    """A shape for a message that a kernel may keep, so without the hints."""
    sizes = [str(size) if isinstance(size, int) or hint(size) is None else "?" for size in shape]
    return f"({', '.join(sizes)}{',' * (len(sizes) == 1)})".replace("{}", "{ }")


def _fill(message: str, values: Sequence[Dim]) -> str:
    pieces = message.split("{}")
    return "".join(f"{piece}{value}" for piece, value in zip(pieces, (*values, ""), strict=True))


def _check(
    predicate: Any, a: Dim, b: Dim, error: type[Exception], message: str, values: Sequence[Dim]
) -> None:
    trace = current()
    if (key := (predicate, polynomial_of(a), polynomial_of(b))) in trace.checked:
        return
    trace.checked.add(key)
    fault = loom.Fault.index if error is IndexError else loom.Fault.value
    with trace.prologue:
        holds = arith.cmpi(predicate, as_value(a), as_value(b))
        loom.check(holds, fault, message + trace.position(), [as_value(v) for v in values])


def polynomial_of(size: Dim) -> Polynomial:
    """A form that can be compared without reading the size as a number."""
    if isinstance(size, int):
        return polynomials.constant(size)
    current(size._trace)
    return size._polynomial


def _dim(polynomial: Polynomial) -> Dim:
    if any(monomial for monomial, _ in polynomial):
        return Size(current(), polynomial)
    return sum(coefficient for _, coefficient in polynomial)


def _call(function: str, a: Dim, b: Dim) -> Dim:
    return _dim(polynomials.call(function, polynomial_of(a), polynomial_of(b)))
