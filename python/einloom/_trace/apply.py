"""Elementwise functions, on whole arrays with broadcasting and on the terms of index notation."""

from collections.abc import Callable, Sequence
from typing import Any

from .._composite import Composite
from .._interop import sparse_library
from . import formulas, loops, promotion, sizes, sparse, terms, values
from .rules import RULES, Rule
from .scalars import Scalar
from .sizes import Dim, Shape
from .terms import Call, Linear, Number, Read, Term
from .values import Traced

# Repeated squaring is exact for integers, and within a few ULP for floats up to here.
_MAX_UNROLLED_POWER = 8


def as_array(value: object, role: str) -> Traced:
    """Any operand of an array function. A number becomes a weak 0-d array."""
    if isinstance(value, Traced):
        return value
    if isinstance(value, Term):
        raise TypeError(
            f"{role} is an element in index notation, but an array was expected; "
            "assign it to an array first"
        )
    if values.is_number(value):
        term = terms.number(value)
        array = loops.fill((), terms.convert(term, term._dtype))
        array._weak = True
        return array
    if isinstance(value, Composite):
        parts, static = value._flatten()
        traced = value._unflatten([as_array(part, role) for part in parts], static)
        return as_array(traced._as_array(), role)
    return (sparse.capture if sparse_library(value) else values.capture)(value, role)


def as_term(value: object, role: str) -> Term:
    """An operand in index notation: an element, a number or a 0-d array."""
    if isinstance(value, Term):
        return value
    if values.is_number(value):
        return terms.number(value)
    array = as_array(value, role)
    if array.ndim:
        raise ValueError(
            f"{role} has the shape {array.shape}, but must be one element: a number, "
            "a 0-d array, or an array with a subscript for each axis"
        )
    return Read(array, ()) if array._element is None else array._element


def _stretches(size: Dim, wanted: Dim) -> bool:
    """A dynamic size does not broadcast, except one that cannot pass 1, like that of `x[:1]`."""
    if sizes.is_same(size, 1):
        return not sizes.is_same(wanted, 1)
    return not isinstance(size, int) and sizes.at_least(1, size) and not sizes.at_least(1, wanted)


def broadcast_shapes(function: str, shapes: Sequence[Shape]) -> Shape:
    """NumPy's broadcasting."""
    listed = " and ".join(map(sizes.describe, shapes))
    message = f"{function}: the shapes {listed} do not broadcast: the sizes {{}} and {{}} differ"
    result: list[Dim] = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, size in enumerate(shape, len(result) - len(shape)):
            if _stretches(result[axis], size):
                result[axis] = size
            elif not _stretches(size, result[axis]):
                result[axis] = sizes.require_same(result[axis], size, message)
    return tuple(result)


def check_stretch(what: str, shape: Shape, target: Sequence[Dim]) -> None:
    """Refuse a shape that does not broadcast to `target`."""
    message = f"{what} has the shape {sizes.describe(shape)}, "
    message += f"which does not broadcast to {sizes.describe(target)}"
    if len(shape) > len(target):
        raise ValueError(message)
    for size, wanted in zip(reversed(shape), reversed(target), strict=False):
        if not _stretches(size, wanted):
            sizes.require_same(size, wanted, message + ": the sizes {} and {} differ")


def stretched(x: Traced, shape: Sequence[Dim], indices: Sequence[Term]) -> Term:
    """The element at `indices` of `x` broadcast to `shape`."""
    first = len(shape) - x.ndim
    subscripts = [
        terms.offset(0) if _stretches(size, wanted) else index
        for size, wanted, index in zip(x.shape, shape[first:], indices[first:], strict=True)
    ]
    return Read(x, subscripts)


def elementwise(function: str, build: Callable[..., Term], *operands: object) -> Any:
    """Apply `build` to terms, or to each element of arrays."""
    roles = [f"{function}: operand {position}" for position in range(len(operands))]
    if any(isinstance(operand, Term) for operand in operands):
        return build(*map(as_term, operands, roles))
    parts = [
        terms.number(operand) if values.is_number(operand) else as_array(operand, role)
        for operand, role in zip(operands, roles, strict=True)
    ]
    shape = broadcast_shapes(function, [part.shape for part in parts if isinstance(part, Traced)])
    return loops.tabulate(
        shape,
        lambda *at: build(
            *(stretched(p, shape, at) if isinstance(p, Traced) else p for p in parts)
        ),
    )


def apply(name: str, *operands: object) -> Any:
    """The function that `RULES` has under `name`."""
    return elementwise(name, lambda *elements: _call(name, elements), *operands)


def where(condition: Term, if_true: Term, if_false: Term) -> Term:
    dtype = promotion.promote([if_true, if_false])
    weak = if_true._weak and if_false._weak
    dtype = promotion.default(dtype) if weak else dtype
    operands = map(terms.convert, (condition, if_true, if_false), ("bool", dtype, dtype))
    return Call("where", Scalar.select, operands, dtype)


def _call(name: str, operands: Sequence[Term]) -> Term:
    if (linear := _fold_linear(name, operands)) is not None:
        return linear
    rule = RULES[name]
    if rule.gives == "bool" and len(operands) == 2:
        if (outcome := _compare_with_size(name, operands)) is not None:
            return outcome
        rule, operands = _compare_exactly(rule, operands)
    dtype = _operand_type(rule, operands)
    promotion.check_kind(name, dtype, rule.kinds)
    if name == "pow":
        rule = _with_known_exponent(rule, operands[1], dtype)
    result = {"same": dtype, "bool": "bool", "real": promotion.real_part(dtype)}[rule.gives]
    wide = promotion.accumulator(dtype) if rule.widens else dtype

    def formula(*scalars: Scalar) -> Any:
        return rule.formula(*(scalar.cast(wide) for scalar in scalars)).cast(result)

    converted = [terms.convert(operand, dtype) for operand in operands]
    return Call(name, formula, converted, result, all(operand._weak for operand in operands))


def _operand_type(rule: Rule, operands: Sequence[Term]) -> str:
    dtype = promotion.promote(operands)
    if rule.computes == "bool":
        return "bool"
    if rule.computes == "quotient" and promotion.letter(dtype) in "biu":
        return promotion.default("float64")
    return promotion.inexact(dtype) if rule.computes == "inexact" else dtype


def _fold_linear(name: str, operands: Sequence[Term]) -> Linear | None:
    """Arithmetic on indices stays in the form that subscripts and maps need."""
    linears = [linear for linear in map(terms.as_linear, operands) if linear is not None]
    if len(linears) < len(operands) or not any(linear.scales for linear in linears):
        return None
    match name, linears:
        case "negative", [a]:
            return a.times(-1)
        case "add", [a, b]:
            return a.plus(b)
        case "subtract", [a, b]:
            return a.plus(b.times(-1))
        case "multiply", [a, b] if not (a.scales and b.scales):
            return a.times(b.offset) if a.scales else b.times(a.offset)
    return None


def _compare_with_size(name: str, operands: Sequence[Term]) -> Term | None:
    """Compare in the integer's own width. Against a size beyond that, all elements act as 0."""
    size, element = operands if operands[0]._weak else reversed(operands)
    dtype = element._dtype
    if not (isinstance(size, Linear) and size._weak) or element._weak:
        return None
    if promotion.letter(dtype) not in "iu" or dtype in promotion.STORAGE_TYPES:
        return None
    wide, narrow = terms.cast(size, "int64"), terms.cast(size, dtype)
    within = [narrow if each is size else each for each in operands]
    beyond = [wide if each is size else Number(0, "int64") for each in operands]
    return where(_call("equal", [narrow, wide]), _call(name, within), _call(name, beyond))


def _compare_exactly(rule: Rule, operands: Sequence[Term]) -> tuple[Rule, Sequence[Term]]:
    """Integers compare by value, even where neither's type holds the other."""
    if any(promotion.letter(operand._dtype) not in "iu" for operand in operands):
        return rule, operands
    dtype = promotion.promote(operands)
    if promotion.letter(dtype) in "iu":
        low, high = promotion.integer_range(dtype)
        weak = [operand for operand in operands if operand._weak]
        if all(isinstance(each, Number) and low <= each.number <= high for each in weak):
            return rule, operands
    strong = [terms.convert(operand, operand._dtype) for operand in operands]
    return rule, [Call("order", formulas.order, strong, "int64"), Number(0)]


def _with_known_exponent(rule: Rule, exponent: Term, dtype: str) -> Rule:
    if not isinstance(exponent, Number) or isinstance(exponent.number, complex):
        return rule
    power = exponent.number
    if power < 0 and promotion.letter(dtype) in "iu":
        raise ValueError(f"pow: the exponent is {power}, but that of an integer cannot be negative")
    if power == 0.5:
        return rule._replace(formula=lambda x, _: x.math("sqrt"))
    if power in range(-2, _MAX_UNROLLED_POWER + 1):
        return rule._replace(formula=lambda x, _: formulas.whole_power(x, int(power)), widens=True)
    return rule
