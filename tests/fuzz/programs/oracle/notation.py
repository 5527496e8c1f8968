"""Index notation. A statement is evaluated at once on the whole grid of its indices."""

import functools

import numpy as np

from tests.python.arrays import STORAGE

from . import arranging, sums
from .values import (
    EXACT,
    MAX_ELEMENTS,
    Operand,
    Value,
    as_value,
    cast,
    function,
    kind,
    promote,
    require,
    require_modest,
    widened,
)

_COMBINERS = {
    "add": np.add,
    "multiply": np.multiply,
    "minimum": np.minimum,
    "maximum": np.maximum,
    "bitwise_and": np.bitwise_and,
    "bitwise_or": np.bitwise_or,
}


class Term(Operand):
    """A function of terms. An index has no function, and a read has a `source`."""

    def __init__(self, compute=None, operands=(), name=None, source=None):
        self.compute, self.operands, self.name, self.source = compute, operands, name, source


def lifted(compute, name=None):
    """An elementwise function that takes terms too."""

    @functools.wraps(compute)
    def call(*operands):
        if any(isinstance(each, Term) for each in operands):
            return Term(compute, operands, name)
        return compute(*operands)

    return call


@function
def indices(count):
    return [Term() for _ in range(count)]


def _positions(shape, subscripts):
    """Where each point of the grid is in the flattened array."""
    arrays = [as_value(each).data.astype("int64") for each in subscripts]
    return np.ravel_multi_index(arrays, shape) if np.broadcast(*arrays).size else sum(arrays)


@function
def get_item(x, key):
    if not any(isinstance(each, Term) for each in key):
        return arranging.part_of(x, key)
    data, grade = x.data.ravel(), x.grade

    def read(*subscripts):
        return Value(data[_positions(x.shape, subscripts)], x.dtype, grade, x.format and True)

    return Term(read, key, source=x)


def _extents(term, found):
    for axis, operand in enumerate(term.operands):
        if isinstance(operand, Term):
            _extents(operand, found)
            if term.source is not None and not operand.compute:
                require(
                    found.setdefault(operand, term.source.shape[axis]) == term.source.shape[axis]
                )
    return found


def _evaluate(term, grid):
    if not isinstance(term, Term):
        return term
    if not term.compute:
        require(term in grid)
        return grid[term]
    return term.compute(*(_evaluate(each, grid) for each in term.operands))


@function
def set_item(target, key, right):
    if not any(isinstance(each, Term) for each in key):
        return arranging.with_part(target, key, right)
    extents = _extents(Term(operands=[get_item(target, key), right]), {})
    shape = tuple(extents.values())
    require_modest(shape, 4 * MAX_ELEMENTS)
    axes = np.indices(shape, sparse=True)
    grid = {index: Value(axis, "int64") for index, axis in zip(extents, axes, strict=True)}
    at = _positions(target.shape, [_evaluate(each, grid) for each in key])
    at = np.broadcast_to(at, shape).ravel()

    # The generator puts the target's old element first.
    name = getattr(right, "name", None)
    combines = name in _COMBINERS and getattr(right.operands[0], "source", None) is target
    term = as_value(_evaluate(right.operands[1] if combines else right, grid))

    def store(old, new):
        flat, new = old.flatten(), np.broadcast_to(new, shape).ravel()
        if combines:
            _COMBINERS[name].at(flat, at, new)
        else:
            flat[at] = new
        return flat.reshape(old.shape)

    dtype = target.dtype
    if combines:
        require(promote(target, term) == dtype and dtype not in STORAGE)
        require(kind(dtype) in {"min": "biuf", "max": "biuf", "bit": "biu"}.get(name[:3], "biufc"))
        term = widened(term, dtype)
    if combines and name in ("add", "multiply"):
        if name == "multiply" and kind(dtype) in "fc":
            largest = store(*(np.fmax(abs(x.data), 1) for x in (target, term)))
            require((largest < sums.MAX_ROUNDED).all())
        return sums.total(store, [target, term], dtype, target.format)
    term = cast(term, dtype)
    grade = max(target.grade, term.grade, EXACT)
    return Value(store(target.read(), term.read()), dtype, grade, target.format)
