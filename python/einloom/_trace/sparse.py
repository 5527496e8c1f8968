"""Sparse arrays as a whole: constants, and the way to and from their values."""

from ..dialects import loom, sparse_tensor
from . import sizes, values
from .state import current
from .values import Traced


def capture(source: object, role: str) -> Traced:
    """A sparse object from outside the function, as a constant."""
    trace = current()
    copy = trace.constants.sparse_copy_of(source, role)
    pattern, dtype = copy._pattern, copy.dtype.name
    if (key := ("sparse constant", id(copy))) not in trace.values:
        arrays = [values.constant(array)._value for array in (*pattern.arrays, copy.values)]
        type = values.tensor_type(pattern.shape, dtype, pattern.format)
        with trace.prologue:
            trace.values[key] = sparse_tensor.assemble(type, arrays[:-1], arrays[-1])
        trace.captured.append(copy)
    return Traced(trace.values[key], dtype, pattern.shape)._copy(values.CAPTURED)


def _require_sparse(x: Traced, attribute: str) -> None:
    if x._format is None:
        raise AttributeError(f"a dense array has no attribute {attribute!r}")


def values_of(x: Traced) -> Traced:
    _require_sparse(x, "values")
    vector = loom.values(values.tensor_type([None], x._dtype), x._value)
    return Traced(vector, x._dtype, [sizes.of_length(vector)])._copy(values.VIEW)


def with_values(x: Traced, given: object) -> Traced:
    _require_sparse(x, "with_values")
    vector = given if isinstance(given, Traced) else values.capture(given, "with_values: values")
    if vector.ndim != 1 or vector._format is not None:
        raise ValueError(f"with_values: values is {vector!r}, but must be a dense vector")
    type = values.tensor_type(x.shape, vector._dtype, x._format)
    with current().at_user_line():
        return Traced(loom.with_values(type, x._value, vector._value), vector._dtype, x.shape)
