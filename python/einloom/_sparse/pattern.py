"""What a sparse tensor stores. The runtime makes, checks and owns every pattern."""

from __future__ import annotations

import contextlib
import functools
import sys
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _core, _plugins
from .._forks import cached_property
from .._interop import from_dlpack
from .formats import Format

# Each lasting pattern under its `id`, since a framework's graph can pass only its arrays.
LIVE: weakref.WeakValueDictionary[int, Pattern] = weakref.WeakValueDictionary()

# Plugins that have to prepare each lasting pattern before their framework traces it.
OBSERVERS: list[Callable[[Pattern], None]] = []


class Pattern:
    """The runtime's pattern, with its properties as plain attributes, which Dynamo can trace."""

    def __init__(self, handle: _core.Pattern, *, is_borrowed: bool = False) -> None:
        """One that `is_borrowed` may refer to a caller's arrays, so it serves just one call."""
        self.handle = handle
        self.is_borrowed = is_borrowed
        self.shape, format, self.nnz, self.arrays = handle.describe()
        self.format = Format.of(format)
        self.cache: dict[Any, Any] = {}  # for the plugins
        if not is_borrowed:
            LIVE[id(self)] = self
            for framework in ("torch", "jax"):
                if framework in sys.modules:
                    _introduce(framework)
            for observe in OBSERVERS:
                observe(self)

    @staticmethod
    def assemble(format: Format, shape: Sequence[int], arrays: Sequence[Any]) -> Pattern:
        """A checked copy of arrays such as `arrays`."""
        tensors = [from_dlpack(array) for array in arrays]
        return Pattern(_core.sparse_create("sparse.Tensor", shape, format, tensors)[0])

    @cached_property
    def transposed(self) -> Pattern:
        """The same entries in the same order, with the dimensions reversed."""
        rank = len(self.shape)
        format = self.format.placed(range(rank)[::-1], rank)
        return Pattern.assemble(format, self.shape[::-1], self.arrays)

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Pattern)
            and (self.format, self.shape) == (other.format, other.shape)
            and all(map(np.array_equal, self.arrays, other.arrays))
        )

    def __hash__(self) -> int:
        return hash((self.format, self.shape, self.nnz))

    def __reduce__(self) -> tuple[Any, ...]:
        return Pattern.assemble, (self.format, self.shape, self.arrays)

    def __deepcopy__(self, memo: object) -> Pattern:
        return self

    def __repr__(self) -> str:
        return f"<pattern of {self.nnz} entries in {self.shape}>"


@functools.cache
def _introduce(framework: str) -> None:
    """Load the plugin, which makes sparse tensors pytrees. A framework may be too old for it."""
    with contextlib.suppress(ImportError):
        _plugins.find(framework)
