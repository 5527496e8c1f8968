"""Keeps text that would crash MLIR's parser out of this process."""

import functools
import re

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
