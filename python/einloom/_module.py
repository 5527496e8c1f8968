"""`einloom.compile`, and the module that it returns."""

import os
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from . import _core, _library
from ._library import Library, Program
from ._specialize import Choice, History, Operand

if TYPE_CHECKING:
    from .ir import Module as IrModule

_BYTECODE_MAGIC = b"ML\xefR"


class _NoSuchFunctionError(KeyError, ValueError):
    """A failed look-up, and a bad value like every other wrong name in a call."""

    __str__ = ValueError.__str__


class Module:
    """Compiled functions by name: `module["main"](a, b, out=None)`."""

    def __init__(self, program: Program) -> None:
        settings = _library.current_settings()
        library = _library.load(program, settings)
        self._functions = {
            name: _core.Function(
                name.encode(errors="replace").decode(),
                _Resolver(program._replace(function=name), settings, library),
            )
            for name in library.kernels
        }

    def __getitem__(self, name: str) -> _core.Function:
        if name not in self._functions:
            raise _NoSuchFunctionError(
                f"the module has no public function {name!r}; it has {list(self)}"
            )
        return self._functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __repr__(self) -> str:
        return f"<einloom module of {list(self)}>"


class _Resolver:
    """Gives a function's kernel, compiling it anew for arguments that are not row-major."""

    def __init__(self, program: Program, settings: _core.Settings, library: Library) -> None:
        self._program = program
        self._settings = settings
        self._row_major = Choice(library.kernels[program.function], library)
        self._history = History()

    def __call__(self, _: None, described: Sequence[Any], *unused: object) -> Choice:
        operands = [Operand(*operand) for operand in described]
        shapes = self._row_major.kernel.argument_shapes
        # The runtime says what is wrong with arguments that do not fit.
        fit = [len(operand.shape) for operand in operands] == [len(shape) for shape in shapes]
        if not fit or all(operand.strides is None for operand in operands):
            return self._row_major
        layouts = self._history.layouts(None, operands, shapes)
        library = _library.load(self._program._replace(layouts=layouts), self._settings)
        return Choice(library.kernels[self._program.function], library)


def compile(source: "str | os.PathLike[str] | IrModule") -> Module:
    """Compile every public function of an MLIR module.

    `source` is MLIR text, the path of a file of text or bytecode, or an `ir.Module`.
    """
    if isinstance(source, str):
        return Module(Program(source.removeprefix("\N{BYTE ORDER MARK}").encode()))
    if isinstance(source, os.PathLike):
        path = os.fsdecode(source)
        return Module(Program(_read(path), source_name=path))
    loaded_ir = sys.modules.get("einloom.ir")
    if loaded_ir is not None and isinstance(source, loaded_ir.Module):
        return Module(Program(source._bytecode()))
    raise TypeError(
        f"compile: source is of type {type(source).__name__}, "
        "but MLIR text, a pathlib.Path or an einloom.ir.Module was expected"
    )


def _read(path: str) -> bytes:
    if (size := os.path.getsize(path)) > _core.MAX_SOURCE_BYTES:
        raise ValueError(f"{path} has {size} bytes, but the limit is {_core.MAX_SOURCE_BYTES}")
    with open(path, "rb") as file:
        data = file.read()
    if data.startswith(_BYTECODE_MAGIC):
        return data
    try:
        return data.decode("utf-8-sig").encode()
    except UnicodeDecodeError as error:
        raise _core.CompileError(
            f"{path}: error: this is neither MLIR bytecode nor UTF-8 text: {error}"
        ) from None
