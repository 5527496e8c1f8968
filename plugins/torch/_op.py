"""`einloom.torch.op`, and the plain calls that Einloom hands to this plugin."""

import functools
import itertools
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._library.custom_ops import CustomOpDef
from torch.autograd import profiler
from torch.compiler import is_dynamo_compiling
from torch.utils import _pytree as pytree

from .._core import Function
from .._interop import stand_in
from .._trace import eager
from .._trace.jit import Jit
from .._trace.state import ACTIVE
from .._transform.call import as_function
from . import _call, _dynamo, _identity, _registry, _state
from ._pool import launch, on_torch_pool

_serials = itertools.count()
# Looking these up at each call takes a tenth of a small one.
_try, _active_tracer, _thread_keys = Function._try, ACTIVE.get, _state.thread_keys


class Op(CustomOpDef):
    """A kernel as an operator of PyTorch's.

    It stands for a family of registered operators, one for each program that the kernel is traced
    to. The base class is the one by which `torch.library.opcheck` knows a custom operator.
    """

    def __init__(self, kernel: Callable[..., Any]) -> None:
        self._function: Any = as_function(kernel)
        # `einsum`, `matmul` and `astype` are quicker to call than their `jit` functions.
        self._kernel = kernel if kernel in eager.BY_BUILTIN else self._function
        self._given = kernel
        # Its dispatchers, if every array is an operand. Those for arrays alone are under a count.
        entries: Mapping[Any, Any] = {}
        if isinstance(self._kernel, Jit) and not self._kernel._compile_time:
            entries = self._kernel._entries
        self._entry_for = entries.get
        if isinstance(self._function, Jit):
            functools.update_wrapper(self, kernel, updated=())
            self._token = self._function._token
        else:
            self.__name__ = self._function.name
            self._token = f"op {next(_serials)}"
            _identity.HOLDERS[self._token] = self
        self._namespace, self._name = _registry.NAMESPACE, self.__name__

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if is_dynamo_compiling():
            return _dynamo.call(self._token, args, kwargs)
        if _active_tracer() is None:
            if _thread_keys() and _state.is_observed():
                return _call.call(self._function, args, kwargs)
            # A warm call on plain tensors, with none of `launch` and `Jit` between.
            entry = self._entry_for(len(args))
            if entry and not (kwargs or profiler._is_profiler_enabled):
                dispatcher, resolver = entry
                result = on_torch_pool(_try, dispatcher, args)
                if result is not NotImplemented:
                    return _as_tuple(result) if resolver.returns_sequence else result
            if _needs_more_than_memory(args):
                return _call.call(self._function, args, kwargs)
        # This comes back to `plain_call` for the rarer operands that need the plugin.
        return launch(self._name, self._kernel, args, kwargs)

    def __reduce__(self) -> Any:
        """By name after a decorator, which leaves the kernel itself without one."""
        name = getattr(self, "__qualname__", "")
        if getattr(sys.modules.get(self.__module__), name, None) is self:
            return name
        return op, (self._given,)

    def __repr__(self) -> str:
        return f"<einloom.torch op {self.__name__}>"

    @property
    def _opoverload(self) -> torch._ops.OpOverload:  # type: ignore[override]
        return _Composite(self)


def _as_tuple(result: Any) -> tuple[Any, ...]:
    return result if type(result) is tuple else () if result is None else (result,)


def _needs_more_than_memory(args: Sequence[Any]) -> bool:
    for x in args:
        if isinstance(x, torch.Tensor) and (
            (x.requires_grad and torch.is_grad_enabled()) or x.is_meta
        ):
            return True
    return False


class _Composite(torch._ops.OpOverload):
    """`einloom::call` with the kernel filled in, and with arguments that no schema could take."""

    def __init__(self, op: Op) -> None:
        vars(self).update(vars(torch.ops.einloom.call.default))
        self._bound = op

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._bound(*args, **kwargs)


def _call_by_token(token: str, operands: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    return pytree.tree_leaves(_call.call(_identity.function_of(token), operands, {}))


_registry.LIBRARY.define("call(str kernel, Tensor[] operands) -> Tensor[]")
_registry.LIBRARY.impl("call", _call_by_token, "CompositeImplicitAutograd")
_dynamo.take_plain_calls()


def op(kernel: Callable[..., Any], /) -> Op:
    """Make a kernel an operator, with derivatives, batching, shapes and sharding.

    `kernel` is a function of `einloom.jit` or of a compiled module, or one of Einloom's own, such
    as `einloom.matmul`. Any other function is passed to `einloom.jit` first.
    """
    if isinstance(kernel, Op):
        return kernel
    if not callable(kernel):
        raise TypeError(f"op: the argument is {kernel!r}, but a kernel was expected")
    return Op(kernel)


def plain_call(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Takes a call with a tensor that is more than its memory."""
    tensors = [x for x in pytree.tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
    for position, x in enumerate(tensors):
        if not x.is_cpu or _lacks_memory(x):
            name = getattr(function, "__name__", None) or function.name
            stand_in(x.detach(), f"{name}: operand {position}", writing=False)  # says which it is
    return _call.call(function, args, kwargs)


def _lacks_memory(x: torch.Tensor) -> bool:
    """As after `untyped_storage().resize_(0)`."""
    return _state.is_plain(x) and x.numel() > 0 and x.untyped_storage().data_ptr() == 0
