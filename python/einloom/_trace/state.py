"""The function that is being built, and the user's line that is building it."""

import contextlib
import os
import sys
from collections.abc import Hashable, Iterator
from contextvars import ContextVar
from types import FrameType
from typing import Any

from .. import ir
from .._sparse.formats import Format
from ..dialects import arith, func
from ..ir import _builders
from .constants import Constants

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep

ACTIVE = ContextVar["Trace | None"]("einloom trace", default=None)


class Trace:
    """A `func.func` under construction. It is made inside the context of its module."""

    def __init__(
        self, function: func.FuncOp, constants: Constants, *, narrow: bool, located: bool
    ) -> None:
        self.constants = constants
        self.narrow = narrow  # whether default types have 32 bits, as JAX's do
        self.requested: set[str] = set()  # the types that the function has asked for by name
        self.atoms: dict[Hashable, Any] = {}  # those of `polynomials`
        self.pinned: set[str] = set()  # the dynamic sizes that Python has read as numbers
        self.values: dict[Hashable, ir.Value] = {}  # those that are built only once
        self.checked: set[Hashable] = set()
        self.captured: list[object] = []  # kept alive, since `values` knows them by identity
        self.formats: dict[ir.Attribute, Format] = {}  # by encoding, in the order of first use
        self._located = located
        self._types: dict[str, ir.Type] = {}
        self.body = function.add_entry_block()
        self._markers: list[ir.OpView] = []
        self.advance_prologue()

    def advance_prologue(self) -> None:
        """Sizes and their checks go first, where they dominate every region.

        Only a size that is itself computed, a count of entries, moves that place to the end.
        """
        self._markers.append(arith.ConstantOp.create_index(0, ip=ir.InsertionPoint(self.body)))
        self.prologue = ir.InsertionPoint(self._markers[-1])

    def finish(self) -> None:
        for marker in self._markers:
            marker.erase()

    def encoding(self, format: Format | None) -> ir.Attribute | None:
        if format is None:
            return None
        encoding = _builders.sparse_encoding(*format)
        self.formats[encoding] = format
        return encoding

    def element_type(self, dtype: str) -> ir.Type:
        if dtype not in self._types:
            self._types[dtype] = _builders.element_type(dtype)
        return self._types[dtype]

    @contextlib.contextmanager
    def at_user_line(self) -> Iterator[None]:
        """Give the ops built inside the line that called Einloom."""
        frame = self._user_frame()
        if frame is None:
            yield
            return
        with ir.Location.file(frame.f_code.co_filename, frame.f_lineno, 0):
            yield

    def position(self) -> str:
        """The end of a run-time message, in which `{}` would stand for a value."""
        frame = self._user_frame()
        return describe_line(frame, frame.f_lineno).replace("{}", "{ }") if frame else ""

    def _user_frame(self) -> FrameType | None:
        frame = sys._getframe() if self._located else None
        while frame and (is_ours(frame) or frame.f_globals is vars(contextlib)):
            frame = frame.f_back
        return frame


def is_ours(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_PACKAGE)


def describe_line(frame: FrameType, line: int) -> str:
    file = frame.f_code.co_filename.encode(errors="backslashreplace").decode()
    return f" (at {file}:{line})"


def current(owner: Trace | None = None) -> Trace:
    """The active trace, which must be the `owner` of a value that is about to be used."""
    trace = ACTIVE.get()
    if trace is None or (owner is not None and owner is not trace):
        raise TypeError(
            "a traced value was used outside the call that made it; "
            "return it from the einloom.jit function instead of storing it"
        )
    return trace
