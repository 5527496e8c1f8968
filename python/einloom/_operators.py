"""Python's operators, for the arrays whose arithmetic is Einloom's elementwise functions."""

from collections.abc import Sequence
from typing import Any


def operator(name: str, reflected: bool = False) -> Any:
    def method(*operands: Any) -> Any:
        if any(operand is None or isinstance(operand, str) for operand in operands):
            return NotImplemented
        return operands[0]._apply(name, operands[::-1] if reflected else operands)

    return method


def _both_ways(name: str) -> tuple[Any, Any]:
    return operator(name), operator(name, reflected=True)


class Operators:
    """All but `==` and `!=`, which would make a class unhashable, and `@`."""

    __array_ufunc__ = None  # NumPy's operators then leave the work to ours

    def _apply(self, name: str, operands: Sequence[Any]) -> Any:
        """The function `name` of the operands, one of which is this."""
        raise NotImplementedError

    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("subtract")
    __mul__, __rmul__ = _both_ways("multiply")
    __truediv__, __rtruediv__ = _both_ways("divide")
    __floordiv__, __rfloordiv__ = _both_ways("floor_divide")
    __mod__, __rmod__ = _both_ways("remainder")
    __pow__, __rpow__ = _both_ways("pow")
    __and__, __rand__ = _both_ways("bitwise_and")
    __or__, __ror__ = _both_ways("bitwise_or")
    __xor__, __rxor__ = _both_ways("bitwise_xor")
    __lshift__, __rlshift__ = _both_ways("bitwise_left_shift")
    __rshift__, __rrshift__ = _both_ways("bitwise_right_shift")
    __lt__, __gt__ = operator("less"), operator("greater")
    __le__, __ge__ = operator("less_equal"), operator("greater_equal")
    __neg__, __pos__ = operator("negative"), operator("positive")
    __abs__, __invert__ = operator("abs"), operator("bitwise_invert")
