"""`einloom.jax.op`: from a call's arguments to a program, and from its results back."""

# Much of JAX has no annotations.
# mypy: allow-untyped-calls

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

import jax
import jax.numpy as jnp

from .._dtypes import as_dtype, numpy_dtype
from .._interop import from_dlpack, is_instance
from .._operations import NARROW
from .._sparse.pattern import Pattern
from .._sparse.tensor import Tensor
from .._trace.state import ACTIVE
from .._transform.call import as_function, name_of, split
from .._transform.program import Program
from .._transform.signature import Dynamic, Type
from . import _primitive, _sparse
from ._ffi import Indexed
from ._primitive import PatternArgument

# The classes of the arrays met so far that are no tracers.
_CONCRETE: set[type] = set()


class Op:
    """An Einloom function that JAX can trace, differentiate and batch."""

    def __init__(self, function: Any) -> None:
        functools.update_wrapper(self, function, updated=())
        self._jit = self._function = as_function(function)
        self.__name__ = name_of(self._function)

        def traced(*args: Any) -> Any:
            return plain_call(self._function, args, {})

        traced.__name__ = traced.__qualname__ = self.__name__
        self._compiled = jax.jit(traced)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if ACTIVE.get() is not None:
            return self._function(*args, **kwargs)
        for argument in args:
            if type(argument) not in _CONCRETE:
                return plain_call(self._function, args, kwargs)
        # JAX's own dispatch is the fastest way, if no argument is a compile-time one.
        return plain_call(self._function, args, kwargs) if kwargs else self._compiled(*args)

    def __reduce__(self) -> tuple[Any, ...]:
        return op, (self._function,)

    def __repr__(self) -> str:
        return f"<einloom.jax op {self.__name__}>"


def op(function: Any, /) -> Op:
    """Make an operation of JAX from a function of Einloom.

    It works under `jit`, `grad`, `jvp`, `vmap`, `scan` and `shard_map`, and runs as a native call.
    """
    return function if isinstance(function, Op) else Op(function)


def plain_call(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    kwargs = dict(kwargs)
    out = kwargs.pop("out", None)
    call, operands = split(function, args, kwargs)
    if out is not None:
        raise ValueError(f"{call.name}: out= cannot be used with JAX, whose arrays are read-only")
    arguments: list[Any] = []
    types = []
    for position, operand in enumerate(operands):
        role = f"{call.name}: argument {position}"
        pattern, operand = _sparse.take_apart(operand, role) or (None, operand)
        array = _as_array(operand, role)
        arguments += [array] if pattern is None else [pattern, array]
        types.append(_type_of(array, pattern, role))
    program = call.program(tuple(types), _primitive.is_narrow())
    _check_widths(program)
    arguments = [
        _cast(x, numpy_dtype(type.dtype)) if getattr(x, "weak_type", False) else x
        for x, type in zip(arguments, program.arguments, strict=True)
    ]
    results = _run(program, arguments)
    return tuple(results) if program.returns_sequence else results[0] if results else None


def _as_array(operand: Any, role: str) -> Any:
    if isinstance(operand, jax.Array):
        if not isinstance(operand, jax.core.Tracer):
            _CONCRETE.add(type(operand))
        return operand
    if is_instance(operand, "torch", "Tensor"):
        raise TypeError(f"{role} is PyTorch's, but the operation is JAX's")
    if isinstance(operand, int | float | complex | np.generic) or hasattr(operand, "aval"):
        return jnp.asarray(operand)
    return jnp.asarray(np.asarray(from_dlpack(operand)))


def _cast(x: Any, dtype: Any) -> Any:
    return x if isinstance(x, PatternArgument) or x.dtype == dtype else x.astype(dtype)


def _type_of(array: Any, pattern: PatternArgument | None, role: str) -> Type:
    dtype = as_dtype(array.dtype, f"{role}'s element type").name
    if pattern is None:
        shape = tuple(size if isinstance(size, int) else Dynamic(str(size)) for size in array.shape)
        return Type(shape, dtype, weak=array.weak_type and not shape)
    if array.ndim != 1:
        raise ValueError(f"{role}'s values have the shape {array.shape}, but must be a vector")
    return Type(pattern.source.shape, dtype, format=pattern.source.format)


def _check_widths(program: Program) -> None:
    for side, types in (("an argument", program.arguments), ("a result", program.results)):
        for type in types:
            if type.dtype in NARROW and _primitive.is_narrow():
                raise TypeError(
                    f"{program.name}: {side} has the type {type.dtype}, which JAX holds only with "
                    "jax_enable_x64"
                )


def _run(program: Program, arguments: Sequence[Any]) -> list[Any]:
    """The results of the user's function."""
    outputs = program.outputs
    padded = tuple(
        position
        for position, x in enumerate(arguments)
        if isinstance(x, PatternArgument) and isinstance(x.source, Indexed)
    )
    program = program.padded(padded) if padded else program
    shapes = _primitive.result_shapes(program, arguments)
    patterns: list[Any] = [
        None if x.pattern is None or x.is_new else arguments[x.pattern] for x in outputs
    ]
    if any(x.is_new for x in outputs) or any(size is None for shape in shapes for size in shape):
        trial = _try(program, arguments)
        kept = tuple(x.values for x in outputs)
        program, shapes = program.keeping(kept), [trial[i].shape for i in kept]
        for i, output in enumerate(outputs):
            if output.is_new:
                patterns[i] = PatternArgument(trial[output.pattern]._pattern)
    passed = [
        _cast(x, _primitive.passed_as(type.dtype)) if type.dtype.endswith("int4") else x
        for x, type in zip(arguments, program.arguments, strict=True)
    ]
    results = [
        _cast(x, numpy_dtype(type.dtype))
        for x, type in zip(_primitive.bind(program, passed, shapes), program.results, strict=True)
    ]
    return [
        x if pattern is None else _sparse.put_together(pattern, x)
        for x, pattern in zip(results, patterns, strict=True)
    ]


def _try(program: Program, arguments: Sequence[Any]) -> Any:
    """Run it on the values behind the tracers, to learn the patterns and shapes of its results."""
    is_staged = isinstance(jax.lax.neg(0.0), jax.core.Tracer)
    concrete = []
    for x, type in zip(arguments, program.arguments, strict=True):
        if isinstance(x, PatternArgument):
            source, dtype = x.source, numpy_dtype(type.dtype)
            x = (
                Tensor._of(source, np.empty(source.nnz, dtype))
                if isinstance(source, Pattern)
                else None
            )
        elif isinstance(x, jax.core.Tracer):
            x = x.to_concrete_value()
        if x is None or is_staged:
            has_pattern = any(result.format for result in program.results)
            raise ValueError(
                f"{program.name}: under jax.jit or jax.vmap, "
                + (
                    "a sparse result must share an operand's pattern, but this one has its own"
                    if has_pattern
                    else "the shape of a result must follow from those of the arguments"
                )
            )
        concrete.append(x)
    return program(*concrete)
