"""Calls under `torch.compile`.

Dynamo cannot follow the tracer, so it records a call of `einloom_call` without looking inside.
AOTAutograd then runs that on fake tensors, and records the operator. Only tensors, numbers, strings
and tuples can cross between the two, so other values are spelt as tuples that begin with a tag.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import torch

from .. import _array
from .._composite import Composite
from .._dtypes import BY_NAME, DType
from .._sparse.formats import Format
from .._sparse.tensor import Tensor as SparseTensor
from .._trace import eager
from .._trace.jit import Jit
from . import _call, _identity, _registry
from ._sparse import Indices, adopt_every_pattern

_AS_THEY_ARE = (torch.Tensor, int, float, complex, str, torch.dtype, type(None))

# Compile-time arguments that have no spelling, such as functions, by names that they are given.
_constants: dict[str, object] = {}


def call(token: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Dynamo traces this, so it keeps to plain Python."""
    patterns: list[Any] = []
    spelt = tuple([_spell(value, patterns) for value in (*args, *kwargs.values())])
    returned = einloom_call(token, spelt, tuple(kwargs))
    if isinstance(returned, tuple):
        return tuple([_rebuild(result, patterns) for result in returned])
    return _rebuild(returned, patterns)


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def einloom_call(token: str, spelt: Sequence[Any], names: Sequence[str]) -> Any:
    patterns: list[Any] = []
    values = [_read(each, patterns) for each in spelt]
    first = len(values) - len(names)
    kwargs = dict(zip(names, values[first:], strict=True))
    # Always the dispatcher: a graph enters forward mode without Python's knowing.
    returned = _call.call(_identity.function_of(token), values[:first], kwargs, _registry.dispatch)

    def spell(result: Any) -> Any:
        """A graph's node can return no int, so a position in a list says whose pattern it is."""
        if not isinstance(result, SparseTensor):
            return result
        return [result.values if result._pattern is each else None for each in patterns]

    return tuple(map(spell, returned)) if isinstance(returned, tuple) else spell(returned)


def _rebuild(result: Any, patterns: Sequence[Any]) -> Any:
    if isinstance(result, list):
        for position, values in enumerate(result):
            if values is not None:
                return SparseTensor._of(patterns[position], values)
    return result


def _spell(value: Any, patterns: list[Any]) -> Any:
    if (function := getattr(value, "_jit", None)) is not None:
        return "constant", function._token
    if isinstance(value, _AS_THEY_ARE):
        return value
    if isinstance(value, np.ndarray):
        return torch.as_tensor(value)
    if isinstance(value, DType):
        return "dtype", value.name
    if isinstance(value, SparseTensor):
        adopt_every_pattern()
        pattern = value._pattern
        patterns.append(pattern)
        format = tuple([tuple(level) for level in pattern.format.levels]), pattern.format.index_bits
        arrays = pattern.cache["torch"]
        return "sparse", format, pattern.shape, arrays, _spell(value.values, patterns)
    if isinstance(value, Composite):
        return "composite", _remember(type(value)), _spell(value._flatten(), patterns)
    if isinstance(value, (tuple, list)):
        return "sequence", _remember(type(value)), tuple([_spell(x, patterns) for x in value])
    if hasattr(value, "_token"):
        return "kernel", value._token
    if _holds_values(value):
        torch._dynamo.graph_break(msg="pass a closure to a kernel as einloom.jit(closure)")
    return "constant", _remember(value)


def _read(spelt: Any, patterns: list[Indices]) -> Any:
    match spelt:
        case "dtype", name:
            return BY_NAME[name]
        case "sparse", (levels, bits), shape, arrays, values:
            format = Format.of((tuple(tuple(map(int, level)) for level in levels), int(bits)))
            patterns.append(Indices(format, tuple(shape), values.shape[0], tuple(arrays)))
            return SparseTensor._of(patterns[-1], values)  # type: ignore[arg-type]
        case "composite", kind, parts:
            return _recall(kind)._unflatten(*_read(parts, patterns))
        case "sequence", kind, items:
            return getattr(_recall(kind), "_make", _recall(kind))(_read(x, patterns) for x in items)
        case "kernel", token:
            return _identity.function_of(token)
        case "constant", name:
            return _recall(name)
    return spelt


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _remember(value: object) -> str:
    name = hex(id(value))
    _constants[name] = value
    return name


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _holds_values(value: object) -> bool:
    """Dynamo guards only on a function's code, so it would take such a one for its siblings."""
    parts = "__closure__", "__defaults__", "__kwdefaults__"
    return any(getattr(value, part, None) for part in parts)


def _recall(name: str) -> Any:
    return _constants[name]


def _call_jit(self: Jit, /, *args: Any, **kwargs: Any) -> Any:
    return call(self._token, args, kwargs)


def _stand_in(token: str) -> Callable[..., Any]:
    def traced(*args: Any, **kwargs: Any) -> Any:
        return call(token, args, kwargs)

    return traced


@functools.cache
def take_plain_calls() -> None:
    """Have Dynamo trace `call` in place of every `jit` function and every built-in one."""
    vars(Jit.__call__)["_torchdynamo_inline"] = _call_jit
    builtin: Any
    for builtin, function in eager.BY_BUILTIN.items():
        torch.compiler.substitute_in_graph(builtin, skip_signature_check=True)(
            _stand_in(function._token)
        )
    for name in _array.__all__:
        if hasattr(public := getattr(_array, name), "_jit"):
            vars(public)["_torchdynamo_inline"] = _stand_in(public._jit._token)
            _constants[public._jit._token] = public
