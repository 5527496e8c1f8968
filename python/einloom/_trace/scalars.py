"""Arithmetic on one element, inside a loop body. Each operation picks the op for its type."""

from __future__ import annotations

from typing import Any

from .. import ir
from ..dialects import arith, math
from ..dialects import complex as complex_
from ..ir import _builders
from . import promotion
from .state import current

# The op for each kind of type: bool, signed, unsigned, float and complex.
_OPS: dict[str, tuple[Any, ...]] = {
    "add": (arith.ori, arith.addi, arith.addi, arith.addf, complex_.add),
    "subtract": (None, arith.subi, arith.subi, arith.subf, complex_.sub),
    "multiply": (arith.andi, arith.muli, arith.muli, arith.mulf, complex_.mul),
    "divide": (None, arith.floordivsi, arith.divui, arith.divf, complex_.div),
    "truncated_remainder": (None, arith.remsi, arith.remui, arith.remf, None),
    "pow": (None, math.ipowi, math.ipowi, math.powf, complex_.pow),
    "minimum": (arith.andi, arith.minsi, arith.minui, arith.minimumf, None),
    "maximum": (arith.ori, arith.maxsi, arith.maxui, arith.maximumf, None),
    "maximum_number": (None, None, None, arith.maxnumf, None),
    "and": (arith.andi, arith.andi, arith.andi, None, None),
    "or": (arith.ori, arith.ori, arith.ori, None, None),
    "xor": (arith.xori, arith.xori, arith.xori, None, None),
    "shift_left": (None, arith.shli, arith.shli, None, None),
    "shift_right": (None, arith.shrsi, arith.shrui, None, None),
}


def _binary(name: str, reflected: bool = False) -> Any:
    def method(self: Scalar, other: Operand) -> Scalar:
        other = self.like(other)
        return other.combine(name, self) if reflected else self.combine(name, other)

    return method


def _comparison(name: str) -> Any:
    def method(self: Scalar, other: Operand) -> Scalar:
        operands = self.value, self.like(other).value
        if self.kind == "c":
            value = (complex_.eq if name == "eq" else complex_.neq)(*operands)
        elif self.kind == "f":
            predicate = "UNE" if name == "ne" else f"O{name.upper()}"
            value = arith.cmpf(arith.CmpFPredicate[predicate], *operands)
        else:
            sign = "" if name in ("eq", "ne") else "s" if self.kind == "i" else "u"
            value = arith.cmpi(arith.CmpIPredicate[sign + name], *operands)
        return Scalar(value, "bool")

    return method


class Scalar:
    """An SSA value and the name of its type. `/` floors for integers."""

    def __init__(self, value: ir.Value, dtype: str) -> None:
        self.value = value
        self.dtype = dtype
        self.kind = promotion.letter(dtype)

    @staticmethod
    def constant(number: Any, dtype: str) -> Scalar:
        if promotion.letter(dtype) == "c":
            part = promotion.real_part(dtype)
            return Scalar.constant(number.real, part).plus_i(Scalar.constant(number.imag, part))
        exact = float(number) if promotion.letter(dtype) == "f" else int(number)
        return Scalar(arith.constant(current().element_type(dtype), exact), dtype)

    @staticmethod
    def of_index(index: ir.Value) -> Scalar:
        return Scalar(arith.index_cast(current().element_type("int64"), index), "int64")

    def to_index(self) -> ir.Value:
        return arith.IndexCastOp(ir.IndexType.get(), self.cast("int64").value).result  # type: ignore[no-any-return]

    def like(self, other: Operand) -> Scalar:
        """A number, in this scalar's type."""
        return other if isinstance(other, Scalar) else Scalar.constant(other, self.dtype)

    def cast(self, dtype: str) -> Scalar:
        if dtype == self.dtype:
            return self
        return Scalar(*_builders.astype((self.value, self.dtype), dtype))

    def bitcast(self, dtype: str) -> Scalar:
        return Scalar(arith.bitcast(current().element_type(dtype), self.value), dtype)

    def combine(self, name: str, other: Scalar) -> Scalar:
        op = _OPS[name]["biufc".index(self.kind)]
        return Scalar(op(self.value, other.value), self.dtype)

    def math(self, name: str, *others: Operand) -> Scalar:
        """The op of this name in the `math` dialect, or in `complex`."""
        op = getattr(complex_ if self.kind == "c" else math, name)
        return Scalar(op(self.value, *(self.like(other).value for other in others)), self.dtype)

    def select(self, if_true: Scalar, if_false: Operand) -> Scalar:
        chosen = arith.select(self.value, if_true.value, if_true.like(if_false).value)
        return Scalar(chosen, if_true.dtype)

    @property
    def real(self) -> Scalar:
        return self._part(complex_.re) if self.kind == "c" else self

    @property
    def imag(self) -> Scalar:
        return self._part(complex_.im) if self.kind == "c" else self.like(0)

    def plus_i(self, imaginary: Scalar) -> Scalar:
        """The complex number with this real part."""
        dtype = f"complex{2 * promotion.bits(self.dtype)}"
        type = current().element_type(dtype)
        return Scalar(complex_.create_(type, self.value, imaginary.value), dtype)

    def _part(self, op: Any) -> Scalar:
        return Scalar(op(self.value), promotion.real_part(self.dtype))

    def __abs__(self) -> Scalar:
        if self.kind == "c":
            return self._part(complex_.abs)
        return self if self.kind in "bu" else self.math(f"abs{self.kind}")

    def __neg__(self) -> Scalar:
        if self.kind == "c":
            return self.math("neg")
        if self.kind == "f":
            return Scalar(arith.negf(self.value), self.dtype)
        return self.like(0).combine("subtract", self)

    def __invert__(self) -> Scalar:
        return self.combine("xor", self.like(-1))

    __add__ = __radd__ = _binary("add")
    __mul__ = __rmul__ = _binary("multiply")
    __sub__ = _binary("subtract")
    __rsub__ = _binary("subtract", reflected=True)
    __truediv__ = _binary("divide")
    __rtruediv__ = _binary("divide", reflected=True)
    __and__ = _binary("and")
    __or__ = _binary("or")
    __xor__ = _binary("xor")
    minimum = _binary("minimum")
    maximum = _binary("maximum")
    equals = _comparison("eq")
    differs = _comparison("ne")
    __lt__ = _comparison("lt")
    __le__ = _comparison("le")
    __gt__ = _comparison("gt")
    __ge__ = _comparison("ge")


Operand = Scalar | complex
