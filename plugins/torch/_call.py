"""A user's call of a kernel, turned into the evaluation of a program and back."""

from collections.abc import Sequence
from typing import Any

import torch
from torch._functorch.pyfunctorch import temporarily_clear_interpreter_stack
from torch.utils import _pytree as pytree

from .._core import Framework
from .._interop import sparse_library, stand_in
from .._sparse.making import asarray
from .._sparse.tensor import Tensor as SparseTensor
from .._torch import wrap
from .._trace import eager
from .._transform.call import Call, split
from . import _autograd, _programs, _registry, _state

_NUMBERS = (int, float, complex, torch.SymFloat)


def call(
    function: Any,
    args: Sequence[Any],
    kwargs: dict[str, Any],
    evaluate: _autograd.Evaluate = _registry.evaluate,
) -> Any:
    """`function` is one of `jit` or of a module."""
    kwargs = dict(kwargs)
    out = kwargs.pop("out", None)
    if out is not None and function in (eager.einsum, eager.matmul):
        kwargs["out_dtype"] = kwargs.get("out_dtype") or getattr(out, "dtype", None)
    kernel, given = _split(function, args, kwargs)
    operands = [_as_operand(x, kernel.name, i) for i, x in enumerate(given)]
    program = _programs.choose(kernel, operands)

    arguments: list[Any] = []
    for x in operands:
        arguments += (x._pattern, x.values) if isinstance(x, SparseTensor) else (x,)
    if out is not None:
        _refuse_gradients(kernel.name, [*arguments, *pytree.tree_leaves(out)])
    values = evaluate(program, arguments)

    results = [
        values[each.values]
        if each.pattern is None
        else SparseTensor._of(
            (values if each.is_new else arguments)[each.pattern], values[each.values]
        )
        for each in program.outputs
    ]
    if out is not None:
        results = _write(kernel.name, results, out if isinstance(out, tuple) else (out,))
    if program.returns_sequence or len(results) > 1:
        return tuple(results)
    return results[0] if results else None


def _split(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Call, list[Any]]:
    """A graph is specialised on its symbolic numbers, unless they are floats passed at run time."""
    if not _state.is_observed():
        return split(function, tuple(args), kwargs)
    symbols: dict[int, torch.SymFloat] = {}

    def example(number: Any) -> Any:
        if not isinstance(number, torch.SymFloat):
            return bool(number) if isinstance(number, torch.SymBool) else int(number)
        # A new object, by whose identity the symbol is found again.
        hint: Any = number.node.hint
        value = float.fromhex(hint.hex())
        symbols[id(value)] = number
        return value

    symbolic = torch.SymBool, torch.SymInt, torch.SymFloat
    args, kwargs = pytree.tree_map_only(symbolic, example, (tuple(args), kwargs))
    kernel, operands = split(function, tuple(args), kwargs)
    operands = [symbols.pop(id(x), x) for x in operands]
    for compiled_in in symbols.values():
        float(compiled_in)
    return kernel, operands


def _as_operand(value: Any, kernel: str, position: int) -> Any:
    """A tensor, a number, or an `einloom.sparse.Tensor` whose values are a tensor."""
    if isinstance(value, torch.Tensor) and value.layout is torch.strided and not value.is_nested:
        return value
    if type(value) in _NUMBERS:
        return value
    if not isinstance(value, SparseTensor) and sparse_library(value):
        value = _from_native(value)
    if isinstance(value, SparseTensor):
        return SparseTensor._of(value._pattern, _as_operand(value.values, kernel, position))
    role = f"{kernel}: argument {position}"
    with _state.unobserved():
        found = stand_in(value, role, writing=False)
        if found.framework == Framework.JAX:
            raise TypeError(f"{role} is JAX's, but a result can belong to only one framework")
        tensor = wrap(found.tensor)
    return _state.as_constant(tensor)


def _from_native(value: Any) -> SparseTensor:
    """Its indices are copied, since the caller may change them before the backward pass."""
    if isinstance(value, torch.Tensor) and torch._C._functorch.is_functorch_wrapped_tensor(value):
        return asarray(value)
    # torch.func cannot take the parts of a compressed tensor, even one that it does not track.
    with temporarily_clear_interpreter_stack():
        return asarray(value)


def _refuse_gradients(kernel: str, operands: Sequence[Any]) -> None:
    if _autograd.requiring_gradient(operands):
        raise BufferError(
            f"{kernel}: an argument or out requires a gradient, but a call with out= is not "
            "differentiable; leave out= away, or call it under torch.no_grad()"
        )


def _write(kernel: str, results: Sequence[Any], outs: Sequence[Any]) -> list[Any]:
    """An operator only returns new tensors, so these are copied. A compiler can undo that."""
    if len(outs) != len(results):
        raise TypeError(
            f"{kernel}: out has {len(outs)} entries, but it needs one for each result: "
            f"{len(results)}"
        )
    pairs = [(out, result) for out, result in zip(outs, results, strict=True) if out is not None]
    for out, result in pairs:
        if not isinstance(out, torch.Tensor) or not isinstance(result, torch.Tensor):
            raise TypeError(
                f"{kernel}: out is of type {type(out).__name__} for a result of type "
                f"{type(result).__name__}, but under a transform both must be dense tensors"
            )
        if out.dtype != result.dtype:
            raise TypeError(f"{kernel}: out has the type {out.dtype}, expected {result.dtype}")
        if out.shape != result.shape:
            raise ValueError(
                f"{kernel}: out has the shape {tuple(out.shape)}, expected {tuple(result.shape)}"
            )
    for out, result in pairs:
        out.copy_(result)
    return [result if out is None else out for out, result in zip(outs, results, strict=True)]
