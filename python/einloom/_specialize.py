"""Decides which sizes and strides a kernel takes as constants.

A first call gets a kernel for exactly its shapes and strides. Whatever differs in a later
call becomes dynamic, and stays so, which bounds the number of compilations.

The extension asks here only when it has no kernel for a call. It never lets one kernel
serve calls that differ in which sizes are 0 or 1, or in which strides are -1, 0 or 1,
without asking again.
"""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from . import _core
from ._library import Layout, Library

Pattern = tuple[int | None, ...]  # None is dynamic

# Forgetting a pattern costs a compilation or two, no more.
_MAX_PATTERNS = 4096

# A size of 1 turns a matrix product into a vector product, which is worth a kernel of its
# own. Two arrangements of ones cover a vector on either side.
_MAX_UNIT_ARRANGEMENTS = 2

# Every other element, or one channel of an image.
_MAX_STATIC_STEP = 4

# After so many kernels with static sizes, one with none serves all other calls.
MAX_SPECIALISED = 4


class Operand(NamedTuple):
    """An operand as the extension describes it."""

    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # None for row-major
    is_number: bool  # one of Python's, with the widest type of its kind
    format: Any = None  # of a sparse one


class Choice(NamedTuple):
    """The answer to the extension."""

    kernel: _core.Kernel
    owner: Library
    # If nonzero, ask again when a size has changed by this factor.
    tolerance: int = 0


class History:
    """What the calls of one function have had in common so far."""

    # One for all, so that a forked child can replace it.
    _lock = threading.RLock()

    def __init__(self) -> None:
        self._patterns = OrderedDict[Hashable, Pattern]()

    def build(
        self, family: Hashable, operands: Sequence[Operand], make: Callable[[list[Pattern]], bytes]
    ) -> tuple[bytes, list[Pattern]]:
        """The program that `make` gives for the shapes to compile for, and those shapes.

        If `make` raises, the call leaves no trace.
        """
        sizes = tuple(size for operand in operands for size in operand.shape)
        with self._lock:
            # Nothing is gained by a kernel for empty operands alone.
            common = tuple(size or None for size in self._common((family, "sizes"), sizes))
            units = tuple(i for i, size in enumerate(sizes) if size == 1 and common[i] is None)
            slot = units and self._slot_for((family, "units"), units, _MAX_UNIT_ARRANGEMENTS)
            static = tuple(1 if slot and i in units else size for i, size in enumerate(common))
            kernel = self._slot_for((family, "kernels"), static, MAX_SPECIALISED)
            flat = iter(size if kernel else None for size in static)
            shapes = [tuple(next(flat) for _ in operand.shape) for operand in operands]
            program = make(shapes)
            self._record((family, "sizes"), common)
            if slot:
                self._record(slot, units)
            if kernel:
                self._record(kernel, static)
        return program, shapes

    def layouts(
        self, family: Hashable, operands: Sequence[Operand], shapes: Sequence[Pattern]
    ) -> tuple[Layout, ...]:
        """The layouts to compile for, given the shapes that are compiled for."""
        with self._lock:
            return tuple(
                self._layout((family, i), operand, shape)
                for i, (operand, shape) in enumerate(zip(operands, shapes, strict=True))
            )

    def clear(self) -> None:
        """Forget every call."""
        with self._lock:
            self._patterns.clear()

    def _layout(self, family: Hashable, operand: Operand, shape: Pattern) -> Layout:
        if operand.strides is None:
            return None
        strides = tuple(
            0 if size == 1 else stride
            for size, stride in zip(operand.shape, operand.strides, strict=True)
        )
        special = tuple(stride if abs(stride) <= 1 else None for stride in strides)
        if None in shape:
            # Strides follow sizes, so they would vary by the next call. Only a short step
            # may not, and it is all that says which axis is the innermost.
            step = min((abs(stride) for stride in strides if stride), default=0)
            limit = step if step <= _MAX_STATIC_STEP else 1
            short = tuple(stride if abs(stride) <= limit else None for stride in strides)
            steady = self._common((family, special, "step"), short)
            self._record((family, special, "step"), steady)
            # The stride of a size which happens to be 1 says nothing about the layout.
            return tuple(
                None if size == 1 and compiled is None else stride
                for size, compiled, stride in zip(operand.shape, shape, steady, strict=True)
            )
        common = self._common((family, special), strides)
        self._record((family, special), common)
        return common

    def _slot_for(self, kind: Hashable, pattern: Pattern, count: int) -> Hashable | None:
        """The one of `count` keys that has the pattern, or else room for it."""
        slots = ((kind, n) for n in range(count))
        return next((slot for slot in slots if self._patterns.get(slot, pattern) == pattern), None)

    def _common(self, key: Hashable, values: Pattern) -> Pattern:
        before: Iterable[int | None] = self._patterns.get(key, values)
        return tuple(new if new == old else None for new, old in zip(values, before, strict=True))

    def _record(self, key: Hashable, pattern: Pattern) -> None:
        self._patterns[key] = pattern
        self._patterns.move_to_end(key)
        if len(self._patterns) > _MAX_PATTERNS:
            self._patterns.popitem(last=False)


os.register_at_fork(after_in_child=lambda: setattr(History, "_lock", threading.RLock()))
