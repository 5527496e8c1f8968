"""An operator of PyTorch's for each program, and the way to it.

The operators of `torch.ops.einloom` are defined on demand: when a call needs the dispatcher, or
when a graph that is being loaded asks for one by name.
"""

import functools
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from .._forks import cached_property
from .._interop import from_dlpack
from .._sparse.tensor import Tensor as SparseTensor
from .._torch import wrap
from .._transform.program import Program
from . import _autograd, _identity, _schema, _sparse, _state
from ._identity import Name
from ._pool import launch
from ._programs import is_distributed

NAMESPACE = "einloom"

LIBRARY: Any = torch.library.Library(NAMESPACE, "FRAGMENT")  # type: ignore[no-untyped-call]

_lock = threading.RLock()
_operators: dict[Name, "Operator"] = {}

os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


def evaluate(program: Program, arguments: Sequence[Any]) -> tuple[Any, ...]:
    """Run a program as an operator would, on tensors, numbers and patterns."""
    if not _state.can_bypass_dispatcher(arguments):
        return dispatch(program, arguments)
    if forward_ad._current_level >= 0 or _autograd.requiring_gradient(arguments):
        return _autograd.record(program, arguments, _run, evaluate)
    return _run(program, arguments)


def dispatch(program: Program, arguments: Sequence[Any]) -> tuple[Any, ...]:
    """The same, always through PyTorch's dispatcher."""
    tensors, sizes = _schema.flatten(program.arguments, arguments)
    operator = _define(Name.of(program, len(tensors), sum(map(_schema.width, program.results))))
    operator.adopt(program)
    if any(map(is_distributed, tensors)):
        tensors = operator.distribute(tensors)
    outputs = operator.overload(*tensors, operator.recipe, sizes)
    outputs = (outputs,) if operator.name.outputs == 1 else outputs or ()
    return _schema.from_outputs(program, arguments, outputs)


def inline(target: Any, *args: Any) -> Any:
    """What the call of an operator computes, as part of the function that is being traced."""
    name = Name.parse(target._opname)
    assert name is not None, f"{target} is not the operator of a program"
    operator = _operators[name]
    program, arguments = operator.unpack(args)
    if any(type.format for type in program.results):
        raise TypeError("a kernel that makes a new sparse pattern cannot be part of a model")
    operands = [
        _sparse.without_values(_constant_pattern(x), type.dtype) if type.format else x
        for type, x in zip(program.arguments, arguments, strict=True)
    ]
    return operator.pack(program(*operands))


def _constant_pattern(indices: _sparse.Indices) -> Any:
    """The pattern of traced arrays that are an exported program's constants."""
    arrays: Any = tuple(getattr(x, "tensor", None) for x in indices.arrays)
    if any(x is None for x in arrays):
        raise TypeError("a sparse pattern that is part of a model must be a constant")
    return _sparse.pattern_of(indices._replace(arrays=arrays))


def _run(program: Program, arguments: Sequence[Any]) -> tuple[Any, ...]:
    operands = [
        _sparse.without_values(_sparse.pattern_of(x), type.dtype) if type.format else x
        for type, x in zip(program.arguments, arguments, strict=True)
    ]
    results = launch(program.name, program, operands, {})
    return tuple([_as_result(x) for x in results])


def _as_result(value: Any) -> Any:
    """A program whose operands are all numbers and patterns does not know that it is PyTorch's."""
    if isinstance(value, torch.Tensor):
        return value
    return value._pattern if isinstance(value, SparseTensor) else wrap(from_dlpack(value))


class Operator:
    """The kernels that PyTorch calls. Each takes the arguments of `_schema`."""

    def __init__(self, name: Name) -> None:
        self.name = name
        self.recipe = ""
        self._program: Program | None = None
        self._has_sharding = False
        self._first_batch_size: int | None = None

    def register(self) -> None:
        LIBRARY.define(_schema.text(self.name), tags=[torch.Tag.pt2_compliant_tag])
        qualified = f"{NAMESPACE}::{self.name}"
        # Dynamo must not trace these when compiled code calls the operator.
        disable: Callable[[Any], Any] = torch.compiler.disable
        LIBRARY.impl(qualified, disable(self._compute), "CompositeExplicitAutograd")
        LIBRARY.impl(qualified, disable(self._differentiate), "Autograd")
        torch.library.register_fake(qualified, self._infer, lib=LIBRARY)
        torch.library.register_vmap(qualified, self._batch, lib=LIBRARY)

    @cached_property
    def overload(self) -> Any:
        return getattr(torch.ops.einloom, str(self.name)).default

    def adopt(self, program: Program) -> None:
        if not self.recipe:
            self._program, self.recipe = program, _identity.recipe_of(program)

    def distribute(self, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        from . import _sharding  # which imports torch.distributed

        assert self._program is not None
        if not self._has_sharding:
            _sharding.register(self.overload, self._program)
            self._has_sharding = True
        return _sharding.replicate_parts(self._program, tensors)

    def unpack(self, args: Sequence[Any]) -> tuple[Program, list[Any]]:
        tensors, others = args[: self.name.inputs], args[self.name.inputs :]
        # PyTorch leaves out trailing arguments that have their default values.
        recipe, sizes = others[0] if others else "", others[1] if others[1:] else []
        if self._program is None:
            self.adopt(_identity.find(self.name, recipe))
        assert self._program is not None
        return self._program, _schema.unflatten(self._program.arguments, tensors, sizes)

    def pack(self, outputs: Sequence[Any]) -> Any:
        return outputs[0] if len(outputs) == 1 else tuple(outputs) or None

    def _compute(self, *args: Any) -> Any:
        program, arguments = self.unpack(args)
        with torch.no_grad():
            return self.pack(_schema.to_outputs(_run(program, arguments)))

    def _infer(self, *args: Any) -> Any:
        program, arguments = self.unpack(args)
        return self.pack(_schema.empty_outputs(program, arguments))

    def _differentiate(self, *args: Any) -> Any:
        program, arguments = self.unpack(args)
        run: _autograd.Evaluate = _below_autograd
        if torch._C._functorch.maybe_current_level() is not None:
            run = functools.partial(
                _at_outer_levels, torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()
            )
        with enable_single_level_autograd_function():
            results = _autograd.record(program, arguments, run, evaluate)
        return self.pack(_schema.to_outputs(results))

    def _batch(self, info: Any, in_dims: Sequence[Any], *args: Any) -> tuple[Any, Any]:
        """One kernel for the whole batch, whose size becomes dynamic once it has varied."""
        count = self.name.inputs
        tensors, axes = args[:count], in_dims[:count]
        moved = [x if a is None else x.movedim(a, 0) for x, a in zip(tensors, axes, strict=True)]
        program, arguments = self.unpack([*moved, *args[count:]])
        positions = _schema.spread(program.arguments, range(len(arguments)))
        batched = tuple(i for i, axis in zip(positions, axes, strict=True) if axis is not None)
        size = info.batch_size if type(info.batch_size) is int else None
        if self._first_batch_size is None:
            self._first_batch_size = size
        mapped = program.batch(batched, size if size == self._first_batch_size else None)
        out_dims = _schema.spread(program.results, [0] * len(program.results))
        return self.pack(_schema.to_outputs(evaluate(mapped, arguments))), self.pack(out_dims)


def _below_autograd(program: Program, arguments: Sequence[Any]) -> tuple[Any, ...]:
    with torch._C._AutoDispatchBelowAutograd():
        return dispatch(program, arguments)


def _at_outer_levels(
    reverse: bool, forward: bool, program: Program, arguments: Sequence[Any]
) -> tuple[Any, ...]:
    """A node turns both modes off while it runs, but the transforms around it need them."""
    with torch.set_grad_enabled(reverse), forward_ad._set_fwd_grad_enabled(forward):
        return _below_autograd(program, arguments)


def _define(name: Name) -> Operator:
    with _lock:
        if name not in _operators:
            _operators[name] = Operator(name)
            _operators[name].register()  # which looks the name up
        return _operators[name]


class _Namespace(torch._ops._OpNamespace):
    def __getattr__(self, attribute: str) -> Any:
        if name := Name.parse(attribute):
            _define(name)
        return super().__getattr__(attribute)


_Namespace.__module__ = torch._ops.__name__  # graphs print an operator's path from it
setattr(torch.ops, NAMESPACE, _Namespace(NAMESPACE))
