"""One autograd node for every program, whose derivatives are further programs.

It is a node of a single level, like those of PyTorch's own operators: torch.func runs the
operator's autograd kernel once for each transform, so they all compose, compiled or not.
"""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

from .._core import CompileError
from .._transform.program import Program

Evaluate = Callable[[Program, Sequence[Any]], tuple[Any, ...]]


class _Step(NamedTuple):
    program: Program
    wrt: tuple[int, ...]  # the arguments that require a gradient
    run: Evaluate  # computes results, unseen by this level of autograd
    evaluate: Evaluate  # computes derivatives, which may be differentiated in turn


def requiring_gradient(arguments: Sequence[Any]) -> tuple[int, ...]:
    if not torch.is_grad_enabled():
        return ()
    return tuple(
        [i for i, x in enumerate(arguments) if isinstance(x, torch.Tensor) and x.requires_grad]
    )


def record(
    program: Program, arguments: Sequence[Any], run: Evaluate, evaluate: Evaluate
) -> tuple[Any, ...]:
    """The program's results, connected to the arguments in both modes of differentiation."""
    count = len(program.results)
    wrt = requiring_gradient(arguments) if program.inexact_results else ()
    if wrt:
        # What has no derivative still runs, and raises when one is asked for.
        with contextlib.suppress(CompileError):
            program = program.saving(wrt)
    step = _Step(program, wrt, run, evaluate)
    results: tuple[Any, ...] = Kernel.apply(step, *arguments)  # type: ignore[attr-defined]
    return results[:count]


class Kernel(_SingleLevelFunction):
    """Its name shows as `grad_fn=<KernelBackward>`."""

    @staticmethod
    def forward(ctx: Any, step: _Step, *arguments: Any) -> tuple[Any, ...]:
        results = step.run(step.program, arguments)
        offered = (*arguments, *results)
        tensors = [x if isinstance(x, torch.Tensor) else None for x in offered]
        ctx.step = step
        ctx.others = [None if isinstance(x, torch.Tensor) else x for x in offered]
        ctx.set_materialize_grads(False)
        ctx.save_for_forward(*tensors)
        if step.wrt:
            needed = _read_by_backward(step)
            ctx.save_for_backward(*[x if i in needed else None for i, x in enumerate(tensors)])
        return results

    @staticmethod
    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, *cotangents: torch.Tensor | None) -> tuple[Any, ...]:
        program, wrt, _, evaluate = ctx.step
        gradients: list[Any] = [None] * len(program.arguments)
        if given := tuple([i for i in program.inexact_results if cotangents[i] is not None]):
            vjp = program.vjp(wrt, given, conjugate=True)
            offered = [*_restore(ctx, ctx.saved_tensors), *[cotangents[i] for i in given]]
            for position, gradient in zip(wrt, evaluate(vjp, vjp.pick(offered)), strict=True):
                gradients[position] = gradient
        return None, *gradients

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: torch.Tensor | None) -> tuple[Any, ...]:
        program, _, _, evaluate = ctx.step
        results: list[Any] = [None] * len(program.results)
        wrt = tuple(i for i, tangent in enumerate(tangents) if tangent is not None)
        if wrt and program.inexact_results:
            jvp = program.jvp(wrt)
            # PyTorch has turned forward mode off, which would hide this from an outer jvp.
            with forward_ad._set_fwd_grad_enabled(True):
                primals = [_primal(x) for x in ctx.saved_tensors]
                offered = [*_restore(ctx, primals), *(tangents[i] for i in wrt)]
                computed = evaluate(jvp, jvp.pick(offered))
            for position, tangent in zip(program.inexact_results, computed, strict=True):
                results[position] = tangent
        return tuple(results)


def _read_by_backward(step: _Step) -> Sequence[int]:
    """Saving no more than this frees memory, and lets the rest be changed in place."""
    try:
        return step.program.vjp(step.wrt, step.program.inexact_results, conjugate=True).inputs
    except CompileError:
        return range(len(step.program.arguments) + len(step.program.results))


def _restore(ctx: Any, tensors: Sequence[torch.Tensor | None]) -> list[Any]:
    return [other if x is None else x for x, other in zip(tensors, ctx.others, strict=True)]


def _primal(x: torch.Tensor | None) -> Any:
    """Without its tangent at this level."""
    return None if x is None else torch._unpack_dual(x, 0)[0]
