"""`einloom.compile` and `einloom.load`, and the modules that they return."""

import copyreg
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from . import _core, _library, _source
from ._library import Library, Program
from ._specialize import Choice, History, Operand

if TYPE_CHECKING:
    from .ir import Module as IrModule


class _NoSuchFunctionError(KeyError, ValueError):
    """A failed look-up, and a bad value like every other wrong name in a call."""

    __str__ = ValueError.__str__


class Module:
    """Compiled functions by name: `module["main"](a, b, out=None)`."""

    def __init__(self, origin: Program | _core.Image) -> None:
        self._origin = origin
        self._settings = _library.current_settings()
        if isinstance(origin, Program):
            self._library = _library.load(origin, self._settings)
        else:
            self._library = Library()
            self._library.fill(origin)
        self._functions = {
            name: _core.Function(
                name.encode(errors="replace").decode(),
                _Resolver(origin, name, self._settings, self._library),
            )
            for name in self._library.kernels
        }

    def __getitem__(self, name: str) -> _core.Function:
        if name not in self._functions:
            self._library.image.check_runs_here()
            raise _NoSuchFunctionError(
                f"the module has no public function {name!r}; it has {list(self)}"
            )
        return self._functions[name]

    def __iter__(self) -> Iterator[str]:
        if self._library.image.target is not None:
            return iter(self._functions)
        from ._description import functions_of

        return (function.name for function in functions_of(self._library.image))

    def __repr__(self) -> str:
        return f"<einloom module of {list(self)}>"

    def __reduce__(self) -> tuple[type["Module"], tuple[Program | _core.Image]]:
        return Module, (self._origin,)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the module to one file, for `einloom.load` or the C++ runtime.

        The file appears whole or not at all, and whoever has loaded the old one keeps it.
        """
        from ._files import replacing

        with replacing(os.fsdecode(path)) as file:
            file.write(memoryview(self._library.image))


class _Resolver:
    """Gives a function's kernel, compiling it anew for arguments that are not row-major."""

    def __init__(
        self, origin: Program | _core.Image, name: str, settings: _core.Settings, library: Library
    ) -> None:
        self.origin = origin
        self.name = name
        # A saved module has only code, so it cannot be compiled again or differentiated.
        self.program = origin._replace(function=name) if isinstance(origin, Program) else None
        self.kernel = library.kernels[name]
        self._settings = settings
        self._library = library
        self._history = History()

    def __call__(self, _: None, described: Sequence[Any], *unused: object) -> Choice:
        operands = [Operand(*operand) for operand in described]
        shapes = self.kernel.argument_shapes
        # The runtime says what is wrong with arguments that do not fit, and copies strided ones.
        fit = [len(operand.shape) for operand in operands] == [len(shape) for shape in shapes]
        if self.program is None or not fit or all(x.strides is None for x in operands):
            return Choice(self.kernel, self._library)
        target = self._library.image.target
        program = self.program._replace(
            layouts=self._history.layouts(None, operands, shapes),
            targets=(target,) if target and self.program.targets else (),
        )
        library = _library.load(program, self._settings)
        return Choice(library.kernels[self.name], library)


def compile(
    source: "str | os.PathLike[str] | IrModule", *, targets: Iterable[str] | None = None
) -> Module:
    """Compile every public function of an MLIR module.

    `source` is MLIR text, the path of a file of text or bytecode, or an `ir.Module`.
    `targets` names instruction sets, such as "x86-64-v3"; the default is this CPU's.
    """
    chosen = _checked_targets(targets)
    if isinstance(source, str):
        return Module(Program(_source.of_text(source), targets=chosen))
    if isinstance(source, os.PathLike):
        path = os.fsdecode(source)
        return Module(Program(_source.of_path(path), source_name=path, targets=chosen))
    loaded_ir = sys.modules.get("einloom.ir")
    if loaded_ir is not None and isinstance(source, loaded_ir.Module):
        return Module(Program(_source.of_module(source), targets=chosen))
    raise TypeError(
        f"compile: source is of type {type(source).__name__}, "
        "but MLIR text, a pathlib.Path or an einloom.ir.Module was expected"
    )


def load(path: str | os.PathLike[str]) -> Module:
    """Load a saved module, with the best of its variants that this CPU runs.

    A module is native code: load only what you trust.
    """
    image = _core.Image.open(os.fsencode(path))
    image.check_runs_here()
    return Module(image)


def _checked_targets(targets: Iterable[str] | None) -> tuple[str, ...]:
    if targets is None:
        return ()
    names = [targets] if isinstance(targets, str) else list(targets)
    known = ", ".join(_core.TARGETS)
    if not names:
        raise ValueError(f"compile: targets is empty, but must name some of {known}")
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"compile: a target is of type {type(name).__name__}, not a name")
        if name not in _core.TARGETS:
            raise ValueError(f"compile: there is no target {name!r}; the targets are {known}")
    return tuple(name for name in _core.TARGETS if name in names)


def _function_of(origin: Program | _core.Image, name: str) -> _core.Function:
    return Module(origin)[name]


def _reduce_function(function: _core.Function) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    if not isinstance(resolver := function._resolver, _Resolver):
        raise TypeError(f"cannot pickle {function!r}")
    return _function_of, (resolver.origin, resolver.name)


def _image_of(data: bytes) -> _core.Image:
    return _core.Image.copy(data)


copyreg.pickle(_core.Function, _reduce_function)
copyreg.pickle(_core.Image, lambda image: (_image_of, (bytes(image),)))
