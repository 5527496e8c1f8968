"""PyTorch's decompositions into Core ATen, without those of the ops that have a rule."""

import functools
from collections.abc import Callable
from typing import Any

from torch import _decomp

from . import fast_paths
from .rules import RULES, aten

# Core ATen keeps these whole, but PyTorch can spell them in ops that have a rule.
_FURTHER = (
    aten._native_batch_norm_legit,
    aten._native_batch_norm_legit_functional,
    aten._softmax_backward_data,
    aten.diagonal_scatter,
    aten.fmax,
    aten.fmin,
    aten.grid_sampler_2d,
    aten.index_add,
    aten.native_batch_norm,
    aten.new_empty,
    aten.upsample_bicubic2d,
    aten.upsample_bilinear2d,
    aten.upsample_linear1d,
    aten.upsample_nearest1d,
    aten.upsample_nearest2d,
    aten.upsample_nearest3d,
    aten.upsample_trilinear3d,
)


@functools.cache
def decompositions(*, composites: bool = True) -> dict[Any, Callable[..., Any]]:
    """Listing the composite ops takes 0.15 s, and AOTAutograd expands those unasked."""
    core = (
        _decomp.core_aten_decompositions()
        if composites
        else _decomp._core_aten_decompositions_post_autograd()
    )
    table = {**core, **_decomp.get_decompositions(_FURTHER), **fast_paths.DECOMPOSITIONS}
    return {op: function for op, function in table.items() if op not in RULES}
