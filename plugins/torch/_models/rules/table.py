"""The table of rules, and what many of them need.

A rule takes the `Result` that PyTorch has inferred (a tuple of them, if the op gives several),
then all of the op's positional arguments, then those of its keywords that are not implied by the
result. It may compute in a wider type than the result's, to which its value is then cast.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import torch
from einloom._array import common
from einloom._trace import loops, promotion
from einloom._trace.sizes import Shape
from einloom._trace.values import Traced

aten: Any = torch.ops.aten
prims: Any = torch.ops.prims

replaced = common.replaced

Rule = TypeVar("Rule", bound=Callable[..., Any])

RULES: dict[Any, Callable[..., Any]] = {}


class UnsupportedError(Exception):
    """A rule does not cover these arguments. The text says which, as in "with a mask"."""


class Result(NamedTuple):
    shape: Shape
    dtype: str

    @property
    def wide(self) -> str:
        """The type to compute in. Like PyTorch, we round a narrow float once for each op."""
        return promotion.accumulator(self.dtype)


def rule(*ops: Any) -> Callable[[Rule], Rule]:
    """Enter a function as the rule of overloads, or of each overload that writes to nothing."""

    def enter(function: Rule) -> Rule:
        for op in ops:
            is_packet = isinstance(op, torch._ops.OpOverloadPacket)
            for overload in [getattr(op, name) for name in op.overloads()] if is_packet else [op]:
                if not (is_packet and overload._schema.is_mutable):
                    RULES[overload] = function
        return function

    return enter


def widened(x: Traced) -> Any:
    return loops.cast(x, promotion.accumulator(x._dtype))


def axes_of(x: Traced, dims: int | Sequence[int] | None) -> list[int]:
    """The axes that a reduction's `dim` names. None and [] mean all, and a 0-d tensor has none."""
    listed = [dims] if isinstance(dims, int) else dims or range(x.ndim)
    return sorted(dim % x.ndim for dim in listed) if x.ndim else []
