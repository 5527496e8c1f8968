"""Operands that are made of several arrays, such as a quantised tensor."""

from collections.abc import Hashable, Sequence
from typing import Any, Self


class Composite:
    """`jit` passes its arrays at run time, and compiles for the rest.

    A traced function gets one of the same class, whose arrays are traced.
    """

    __slots__ = ()

    def _flatten(self) -> tuple[Sequence[Any], Hashable]:
        """Its arrays, and all else."""
        raise NotImplementedError

    @classmethod
    def _unflatten(cls, arrays: Sequence[Any], static: Any) -> Self:
        raise NotImplementedError

    def _as_array(self) -> Any:
        """The one array that it stands for, computed from its traced arrays."""
        raise NotImplementedError
