"""A program's arguments and results as those of an operator, which are tensors and sizes.

(Tensor t0, ..., str recipe="", SymInt[] sizes=[]) -> (Tensor, ...)

A number becomes a tensor of rank 0. A pattern becomes its index arrays, and as an argument it
adds its shape and its number of entries to `sizes`.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import torch

from .._sparse.pattern import Pattern
from .._transform.program import Program
from .._transform.signature import Type
from . import _sparse, _state
from ._identity import Name
from ._sparse import Indices

# The arrays of a dense, a compressed, a repeating and a singleton level.
_ARRAYS_OF_LEVEL = (0, 2, 2, 1)


def text(name: Name) -> str:
    inputs = [f"Tensor t{i}" for i in range(name.inputs)]
    outputs = "Tensor" if name.outputs == 1 else f"({', '.join(['Tensor'] * name.outputs)})"
    parameters = ", ".join([*inputs, 'str recipe=""', "SymInt[] sizes=[]"])
    return f"{name}({parameters}) -> {outputs}"


def width(type: Type) -> int:
    """The number of tensors that stand for an argument or a result."""
    if type.format is None:
        return 1
    return sum(_ARRAYS_OF_LEVEL[level[0]] for level in type.format.levels)


def spread(types: Iterable[Type], items: Iterable[Any], filler: Any = None) -> list[Any]:
    """For each tensor, the item of its dense argument or result, or `filler` in a pattern."""
    return [
        filler if type.format else item
        for type, item in zip(types, items, strict=True)
        for _ in range(width(type))
    ]


def flatten(types: Iterable[Type], values: Iterable[Any]) -> tuple[list[torch.Tensor], list[Any]]:
    tensors: list[torch.Tensor] = []
    sizes: list[Any] = []
    for type, value in zip(types, values, strict=True):
        if type.format:
            indices = _sparse.indices_of(value)
            tensors += indices.arrays
            sizes += *indices.shape, indices.nnz
        elif isinstance(value, torch.Tensor):
            tensors.append(value)
        else:
            tensors.append(_number(value, getattr(torch, type.dtype)))
    return tensors, sizes


def unflatten(types: Iterable[Type], tensors: Iterable[Any], sizes: Iterable[Any]) -> list[Any]:
    remaining, remaining_sizes = iter(tensors), iter(sizes)
    values = []
    for type in types:
        if type.format:
            *shape, nnz = itertools.islice(remaining_sizes, len(type.shape) + 1)
            arrays = tuple(itertools.islice(remaining, width(type)))
            values.append(Indices(type.format, tuple(shape), nnz, arrays))
        else:
            values.append(next(remaining))
    return values


def to_outputs(results: Iterable[Any]) -> list[torch.Tensor]:
    """What an operator returns. It may not alias anything, so a new pattern's arrays are copied."""
    outputs: list[torch.Tensor] = []
    for result in results:
        if isinstance(result, torch.Tensor):
            outputs.append(result)
        else:
            outputs += (array.clone() for array in _sparse.indices_of(result).arrays)
    return outputs


def from_outputs(
    program: Program, arguments: Sequence[Any], outputs: Sequence[Any]
) -> tuple[Any, ...]:
    """The inverse. A new pattern is only ever made by an eager call, so its arrays are real."""
    if not any(type.format for type in program.results):
        return tuple(outputs)
    remaining = iter(outputs)
    results = []
    for type, shape in zip(program.results, _result_shapes(program, arguments), strict=True):
        tensors = list(itertools.islice(remaining, width(type)))
        if type.format:
            with _state.unobserved():
                arrays = [torch.func.debug_unwrap(x) for x in tensors]
                results.append(Pattern.assemble(type.format, shape[: len(type.shape)], arrays))
        else:
            results += tensors
    return tuple(results)


def empty_outputs(program: Program, arguments: Sequence[Any]) -> list[torch.Tensor]:
    """Tensors of the results' shapes and types, for fake and meta arguments."""
    if any(type.format for type in program.results):
        raise ValueError(
            f"{program.origin.name}: a sparse result has a pattern of its own, but under "
            "torch.compile and torch.export it must share that of an operand"
        )
    device = _device(program, arguments)
    return [
        torch.empty(
            [torch.library.get_ctx().new_dynamic_size() if n is None else n for n in shape],
            dtype=getattr(torch, type.dtype),
            device=device,
        )
        for type, shape in zip(program.results, _result_shapes(program, arguments), strict=True)
    ]


def _device(program: Program, arguments: Sequence[Any]) -> str:
    """The CPU, or meta if every tensor is there. One of rank 0 may stay on the CPU."""
    tensors = [(i, x) for i, x in enumerate(arguments) if isinstance(x, torch.Tensor)]
    elsewhere = [(i, x) for i, x in tensors if not x.is_cpu]
    if elsewhere and not all(x.is_meta or (x.is_cpu and not x.ndim) for _, x in tensors):
        position, x = elsewhere[0]
        raise BufferError(
            f"{program.name}: argument {position} is on the device {x.device}, "
            "but it must be on the CPU"
        )
    return "meta" if elsewhere else "cpu"


def _result_shapes(program: Program, arguments: Sequence[Any]) -> Any:
    shapes = [
        (*x.shape, x.nnz) if type.format else tuple(getattr(x, "shape", ()))
        for type, x in zip(program.arguments, arguments, strict=True)
    ]
    return program.result_shapes(shapes, minimum=torch.sym_min, maximum=torch.sym_max)


def _number(value: Any, dtype: torch.dtype) -> Any:
    if isinstance(value, torch.SymFloat):
        # A product is the form in which a graph takes a float without being compiled for it.
        return torch.ones((), dtype=dtype, device="cpu") * value
    return torch.scalar_tensor(value, dtype=dtype, device="cpu")
