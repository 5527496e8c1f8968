"""DTensor's rule for an operator, from the parallel and reduced dimensions of its program."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Placement, Replicate, Shard
from torch.distributed.tensor.experimental import register_sharding

from .._transform.program import Program
from . import _schema


def register(operator: Any, program: Program) -> None:
    """Whatever placement is not offered here, DTensor redistributes to one that is."""
    whole = [None] * len(program.arguments), [None] * len(program.results)
    strategies = [
        (
            [_placement(each) for each in _schema.spread(program.results, results)],
            [_placement(each) for each in _schema.spread(program.arguments, arguments)],
        )
        for arguments, results in (whole, *program.shardings)
        if not _cuts_a_pattern(program, arguments)
    ]
    register_sharding(operator)(lambda *arguments: strategies)


def replicate_parts(program: Program, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    """Numbers and patterns are not the caller's to distribute: every process has the same."""
    mesh = next(x.device_mesh for x in tensors if isinstance(x, DTensor))
    is_part = _schema.spread(program.arguments, [not t.shape for t in program.arguments], True)
    return [
        DTensor.from_local(x, mesh) if part and not isinstance(x, DTensor) else x
        for x, part in zip(tensors, is_part, strict=True)
    ]


def _cuts_a_pattern(program: Program, axes: Sequence[int | None]) -> bool:
    return any(
        t.format and axis is not None for t, axis in zip(program.arguments, axes, strict=True)
    )


def _placement(cut: int | str | None) -> Placement:
    if cut is None:
        return Replicate()
    return Partial(cut) if isinstance(cut, str) else Shard(cut)
