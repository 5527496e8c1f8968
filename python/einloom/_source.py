"""The text or bytecode of a program. A large one lives in a file, and not in memory.

Programs are kept for as long as their functions, to compile them for other strides, and
a model's weights are part of its program.
"""

import codecs
import copyreg
import io
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, BinaryIO

from . import _core, _library
from ._library import Source
from ._library import digest as digest

if TYPE_CHECKING:
    from .ir import Module as IrModule

Write = Callable[[bytes | memoryview], object]

_BYTECODE_MAGIC = b"ML\xefR"


def check_size(size: int, what: str) -> None:
    """Refuse a source, or a part of one, before time and memory go into copying it."""
    if size > _core.MAX_SOURCE_BYTES:
        raise ValueError(f"{what} has {size} bytes, but the limit is {_core.MAX_SOURCE_BYTES}")


def of_bytes(data: bytes) -> Source:
    return data if len(data) <= _core.MAX_COPIED_BYTES else _collect(lambda write: write(data))


def of_text(text: str) -> Source:
    return of_bytes(text.removeprefix("\N{BYTE ORDER MARK}").encode())


def of_module(module: "IrModule") -> Source:
    module.operation._handle.name()  # An erased module is not a fault of the program.
    try:
        return _collect(module._write_bytecode)
    except ValueError as error:
        raise _core.CompileError(str(error)) from None


def of_path(path: str) -> Source:
    """A copy of the file, which may change later."""
    check_size(os.path.getsize(path), path)
    try:
        return _collect(lambda write: _copy(path, write))
    except UnicodeDecodeError as error:
        raise _core.CompileError(
            f"{path}: error: this is neither MLIR bytecode nor UTF-8 text: {error.reason}"
        ) from None


def _copy(path: str, write: Write) -> None:
    text = codecs.getincrementaldecoder("utf-8-sig")()
    with open(path, "rb") as file:
        is_bytecode = file.peek().startswith(_BYTECODE_MAGIC)
        while piece := file.read(1 << 20):
            write(piece if is_bytecode else text.decode(piece).encode())
    text.decode(b"", final=True)


class _DiskIsUnusableError(Exception):
    pass


class _Spool:
    """Takes bytes into memory until they are many, and from then on into a file."""

    def __init__(self) -> None:
        self.memory = io.BytesIO()
        self.file: BinaryIO | None = None
        self.size = 0

    def write(self, data: bytes | memoryview) -> None:
        self.size += len(data)
        check_size(self.size, "the program so far")
        if self.size <= _core.MAX_COPIED_BYTES:
            self.memory.write(data)
            return
        try:
            if self.file is None:
                self.file = os.fdopen(_core.unnamed_file(_library.current_settings()), "wb", 0)
                self._write_all(self.file, self.memory.getvalue())
            self._write_all(self.file, data)
        except OSError as error:
            raise _DiskIsUnusableError from error

    @staticmethod
    def _write_all(file: BinaryIO, data: bytes | memoryview) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[file.write(rest) :]


def _collect(produce: Callable[[Write], object]) -> Source:
    """All that `produce` writes."""
    spool = _Spool()
    try:
        produce(spool.write)
        return _core.SourceFile(spool.file.fileno()) if spool.file else spool.memory.getvalue()
    except _DiskIsUnusableError:
        memory = io.BytesIO()
        produce(memory.write)
        return memory.getvalue()
    finally:
        if spool.file:
            spool.file.close()


def _reduce(source: _core.SourceFile) -> tuple[Callable[..., Any], tuple[bytes]]:
    return of_bytes, (bytes(source),)


copyreg.pickle(_core.SourceFile, _reduce)
