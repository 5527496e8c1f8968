"""PyTorch's symbolic sizes, which are SymPy expressions, as the tracer's."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import sympy

import einloom as el
import torch
from einloom._trace import sizes
from einloom._trace.sizes import Dim, Shape

from .rules import UnsupportedError

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)


def _real(x: Any) -> Any:
    """A number that is computed in the call, and stays as weak as Python's."""
    return el.multiply(x, 1.0)


def _extreme(of_sizes: Callable[..., Any], of_reals: Callable[..., Any]) -> Callable[..., Any]:
    return lambda a, b: (of_sizes if isinstance(a, Dim) and isinstance(b, Dim) else of_reals)(a, b)


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, Dim) and isinstance(exponent, int) and exponent >= 0:
        return sizes.product([base] * exponent)
    return _real(base) ** exponent


# By the name of the expression's class. One with more operands folds from the left.
_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "FloorDiv": operator.floordiv,
    "CleanDiv": operator.floordiv,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "Min": _extreme(sizes.minimum, el.minimum),
    "Max": _extreme(sizes.maximum, el.maximum),
    "Pow": _power,
    "PowByNatural": _power,
    "FloatPow": _power,
    "FloatTrueDiv": el.divide,
    "IntTrueDiv": el.divide,
}
_UNARY: dict[str, Callable[[Any], Any]] = {
    "Abs": abs,
    "Identity": lambda x: x,
    "ToFloat": _real,
    "OpaqueUnaryFn_sqrt": lambda x: el.sqrt(_real(x)),
}
# For a rounding, the whole quotient of two sizes.
_ROUNDINGS: dict[str, Callable[[Dim, Dim], Dim]] = {
    "FloorToInt": operator.floordiv,
    "CeilToInt": lambda a, b: -(-a // b),
    "TruncToInt": lambda a, b: sizes.maximum(a, 0) // b - sizes.maximum(-a, 0) // b,
}
# For a relation, what is at least 0 where it holds, given the difference of its sides.
_SLACKS: dict[str, Callable[[Any], Any]] = {
    "==": lambda gap: -abs(gap),
    "!=": lambda gap: abs(gap) - 1,
    ">=": lambda gap: gap,
    ">": lambda gap: gap - 1,
    "<=": lambda gap: -gap,
    "<": lambda gap: -gap - 1,
}


def expression(number: Any) -> Any:
    """The SymPy form of a number, symbolic or not."""
    return number.node.expr if isinstance(number, SYMBOLIC) else sympy.sympify(number)


def symbols_in(example: Any) -> set[Any]:
    """Those in a number, in a tensor's shape, or in a list of either."""
    if isinstance(example, torch.Tensor | tuple | list):
        parts = example.shape if isinstance(example, torch.Tensor) else example
        return set().union(*map(symbols_in, parts))
    return set(expression(example).free_symbols) if isinstance(example, SYMBOLIC) else set()


class Symbols:
    """What each symbol stands for in the function that is being traced."""

    def __init__(self) -> None:
        self._known: dict[Any, Any] = {}

    def __contains__(self, symbol: object) -> bool:
        return symbol in self._known

    def learn(self, number: Any, value: Any) -> None:
        """Note that `number` is `value`, if it is a new symbol or affine in one."""
        formula = expression(number)
        unknown = formula.free_symbols - self._known.keys()
        if len(unknown) == 1:
            (symbol,) = unknown
            offset, term = formula.as_independent(symbol, as_Add=True)
            scale, factor = term.as_coeff_Mul()
            if formula == symbol:
                self._known[symbol] = value
            elif factor == symbol and scale.is_Integer:
                self._known[symbol] = (value - self._evaluate(offset)) // int(scale)

    def value(self, number: Any) -> Any:
        """An int or a size, or for a float a weak 0-d array."""
        return self._evaluate(number.node.expr) if isinstance(number, SYMBOLIC) else number

    def shape(self, example: torch.Tensor) -> Shape:
        return tuple(map(self.value, example.shape))

    def require(self, condition: Any, message: str) -> None:
        """Have each call raise `ValueError` unless a relation between sizes holds."""
        if isinstance(condition, sympy.And):
            for part in condition.args:
                self.require(part, message)
        elif isinstance(condition, sympy.Rel):
            gap = self._evaluate(condition.lhs - condition.rhs)
            sizes.require(_SLACKS[condition.rel_op](gap), ValueError, message.replace("{}", "{ }"))
        elif condition != sympy.true:
            raise UnsupportedError(f"with the condition {condition}")

    def _evaluate(self, formula: Any) -> Any:
        if formula.is_Number:
            return int(formula) if formula.is_Integer else float(formula)
        if formula not in self._known:
            self._known[formula] = self._compute(formula)
        return self._known[formula]

    def _compute(self, formula: Any) -> Any:
        name = type(formula).__name__
        if name in _BINARY:
            return functools.reduce(_BINARY[name], map(self._evaluate, formula.args))
        if name in _UNARY:
            return _UNARY[name](self._evaluate(formula.args[0]))
        if name in _ROUNDINGS:
            return _ROUNDINGS[name](*self._fraction(formula.args[0]))
        raise UnsupportedError(f"with the size {formula}")

    def _fraction(self, formula: Any) -> tuple[Dim, Dim]:
        """A real number as the quotient of two sizes, as where an image is scaled by 2.0."""
        match type(formula).__name__, formula.args:
            case "IntTrueDiv", (a, b):
                return self._evaluate(a), self._evaluate(b)
            case "ToFloat", (a,):
                return self._evaluate(a), 1
            # Only with a short binary fraction is the product exact.
            case "Mul", (scale, rest) if scale.is_Number and float(scale * 256).is_integer():
                (p, q), (a, b) = float(scale).as_integer_ratio(), self._fraction(rest)
                return p * a, q * b
        raise UnsupportedError(f"with the size {formula}")
