"""Parses and verifies in the compiler's process, since some mistakes crash MLIR."""

import functools
import hashlib
import io
import re
from typing import Any

from .. import _library, _mlir
from .._core import CompileError
from ._context import expect

# What leaves only a name or a number to parse: `tensor<4x?xf32>`, `#arith.fastmath<nnan>`.
_PLAIN = re.compile(
    r"(?:(?:tensor|vector|memref)<(?:[\d?*]+x)*)?(?:\w+|complex<\w+>)>?"
    r"|#(?:arith|linalg|sparse_tensor)[.<][\w ]+(?:<[\w, ]*)?>"
)
_BRACKETS = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|//.*|->|>=|<=|([(\[{<])|([)\]}>])')


def _check_nesting(text: str) -> None:
    # The innermost region may hold the deepest attribute.
    limit = 2 * _mlir.max_nesting
    depth = 0
    for match in _BRACKETS.finditer(text):
        depth = max(0, depth + bool(match[1]) - bool(match[2]))
        if depth > limit:
            raise CompileError(f"the text nests brackets more than {limit} deep")


def module_bytecode(source: str | bytes) -> bytes:
    """Parse and verify a module in the compiler's process."""
    if isinstance(source, bytes):
        return _library.emit(source, "bytecode")
    _check_nesting(expect(source, str, "the source"))
    return _library.emit(source.encode(), "bytecode")


@functools.lru_cache(maxsize=256)
def _try_in_compiler(text: str) -> None:
    _check_nesting(text)
    _library.emit(f"module attributes {{loom.probe =\n{text}\n}} {{}}".encode(), "bytecode")


def checked_text(text: str) -> str:
    """The text of a type or an attribute, once it is known not to crash the parser."""
    if not _PLAIN.fullmatch(expect(text, str, "the text")):
        try:
            _try_in_compiler(text)
        except CompileError as error:
            reason = str(error).split("error: ", 1)[-1].splitlines()[0]
            raise CompileError(f"cannot parse {text[:200]!r}: {reason}") from None
    return text


def write_bytecode(op: Any, *, with_resource_data: bool) -> bytes:
    """A module that is valid just if the op with this handle is."""
    op.name()  # an erased op is not a fault of the program
    # BytesIO hands its buffer over, so a resource is copied just once.
    stream = io.BytesIO()
    try:
        op.write_bytecode(stream.write, with_resource_data)
    except ValueError as error:
        raise CompileError(str(error)) from None
    return stream.getvalue()


# The digest of the last bytecode verified, and its fault. Printing a module op by op asks
# about the same one again and again.
_last: tuple[bytes, str | None] = (b"", None)


def find_fault(op: Any) -> str | None:
    """What is wrong with the op with this handle, taken alone."""
    global _last
    try:
        bytecode = write_bytecode(op, with_resource_data=False)
    except CompileError as error:
        return str(error)
    digest, fault = _last
    if digest != (digest := hashlib.sha256(bytecode).digest()):
        try:
            _library.emit(bytecode, "bytecode")
            fault = None
        except CompileError as error:
            fault = str(error)
        _last = digest, fault
    return fault
