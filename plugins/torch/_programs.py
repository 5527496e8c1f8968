"""Chooses the program for a call: for its sizes, or for all that a graph or a shard may have."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._subclasses.fake_tensor import is_fake

from .._dtypes import as_dtype
from .._sparse.tensor import Tensor as SparseTensor
from .._transform.call import Call, type_of
from .._transform.program import Program
from .._transform.signature import Dynamic, Type
from . import _state

_dtype_names: dict[torch.dtype, str] = {}


def is_distributed(value: object) -> bool:
    module = sys.modules.get("torch.distributed.tensor")
    return module is not None and isinstance(value, module.DTensor)


def choose(call: Call, operands: Sequence[Any]) -> Program:
    types = tuple([_type_of(x, call.name, i) for i, x in enumerate(operands)])
    tensors = [x.values if isinstance(x, SparseTensor) else x for x in operands]
    if _state.can_bypass_dispatcher(tensors):
        return call.adapted(types)
    with _state.unobserved():
        if any(map(is_distributed, tensors)):
            # Any axis may be cut, except one that broadcasts.
            return _dynamic(call, types, lambda size, place: None if size == 1 else place)
        if any(isinstance(size, torch.SymInt) for type in types for size in type.shape):
            return _dynamic(call, types, _symbol)
        # A graph's operator must not depend on the calls that came before.
        return call.program(types) if any(map(is_fake, tensors)) else call.adapted(types)


def _type_of(operand: Any, kernel: str, position: int) -> Type:
    if isinstance(operand, torch.Tensor):
        return Type(tuple(operand.shape), _name_of(operand.dtype, kernel, position))
    if isinstance(operand, SparseTensor):
        pattern, dtype = operand._pattern, _name_of(operand.values.dtype, kernel, position)
        return Type(pattern.shape, dtype, format=pattern.format)
    return type_of(0.0 if isinstance(operand, torch.SymFloat) else operand)


def _name_of(dtype: torch.dtype, kernel: str, position: int) -> str:
    if dtype not in _dtype_names:
        _dtype_names[dtype] = as_dtype(dtype, f"{kernel}: argument {position}'s element type").name
    return _dtype_names[dtype]


def _symbol(size: Any, place: tuple[int, int]) -> object:
    return (
        size.node.expr if isinstance(size, torch.SymInt) and not size.node.expr.is_number else None
    )


def _dynamic(
    call: Call, types: Sequence[Type], identify: Callable[[Any, tuple[int, int]], object]
) -> Program:
    """A program that is right for every value of the sizes that `identify` does not give None for.

    Reading a symbolic size as an int makes PyTorch guard on it, which is done for those that the
    kernel reads. It is done for all if the kernel decides anything else by their values.
    """
    names: dict[object, str] = {}

    def trace(describe: Callable[[str, Any], int | Dynamic]) -> Program:
        def size_at(size: Any, place: tuple[int, int]) -> int | Dynamic:
            if (identity := identify(size, place)) is None:
                return int(size)
            return describe(names.setdefault(identity, f"s{len(names)}"), size)

        shapes = [
            tuple(size_at(size, (position, axis)) for axis, size in enumerate(type.shape))
            for position, type in enumerate(types)
        ]
        return call.program(tuple(t._replace(shape=s) for t, s in zip(types, shapes, strict=True)))

    try:
        read = trace(lambda name, size: Dynamic(name, _hint(size))).pinned
        return trace(lambda name, size: int(size) if name in read else Dynamic(name))
    except Exception:  # With plain ints the kernel works, or raises as an eager call would.
        return trace(lambda name, size: int(size))


def _hint(size: Any) -> Any:
    return size.node.hint if isinstance(size, torch.SymInt) else size
