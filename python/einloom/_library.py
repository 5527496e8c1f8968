"""Compiled programs in memory: each is compiled once, however many threads ask for it."""

import hashlib
import os
import threading
import weakref
from collections.abc import Sequence
from typing import NamedTuple

from . import _core

COMPILER = os.path.join(os.path.dirname(_core.__file__), "einloom-compile")

# The strides of an argument, with None for a dynamic one; or None for row-major.
Layout = tuple[int | None, ...] | None

# MLIR text or bytecode. `bytes(source)` reads either kind, and `_source` makes them.
Source = bytes | _core.SourceFile


class Program(NamedTuple):
    """All that the compiler is told."""

    source: Source
    source_name: str = ""
    function: str = ""  # empty for every public one
    layouts: tuple[Layout, ...] = ()
    options: tuple[str, ...] = ()  # further ones of einloom-compile
    targets: tuple[str, ...] = ()  # empty for this CPU's

    def _request(self) -> _core.Request:
        return _core.Request(
            self.source,
            os.fsencode(self.source_name),
            os.fsencode(self.function),
            self.layouts,
            [os.fsencode(option) for option in self.options],
            self.targets,
        )


class OperandType(NamedTuple):
    """An argument or result of a kernel. None is a dynamic size or stride."""

    dtype: str
    shape: tuple[int | None, ...]
    strides: Layout
    # If it is sparse: each level's (kind, dimension, divisor, modulus), and the index bits.
    format: tuple[tuple[tuple[int, int, int, int], ...], int] | None
    pattern_of: int | None  # the argument whose pattern a sparse result has
    update_of: int | None  # the argument that a result replaces slices of
    signless: bool


class Signature(NamedTuple):
    arguments: tuple[OperandType, ...]
    results: tuple[OperandType, ...]


class Library:
    """The kernels of a module file. It is shared for as long as anyone holds it."""

    def __init__(self) -> None:
        # A signal handler, which runs while the compiler does, may ask for the same program.
        self.lock = threading.RLock()
        self.loaded = False
        self.image: _core.Image
        self.kernels: dict[str, _core.Kernel] = {}  # none, if this CPU cannot run them

    def fill(self, image: _core.Image) -> None:
        self.image = image
        if image.target is not None:
            self.kernels = {os.fsdecode(kernel.name): kernel for kernel in image.load()}
        self.loaded = True


class CacheInfo(NamedTuple):
    """Counts for this process."""

    compiles: int
    disk_hits: int


_lock = threading.RLock()
_libraries = weakref.WeakValueDictionary[object, Library]()


def current_settings() -> _core.Settings:
    """What the environment asks of the compiler now."""
    return _core.Settings.from_environment(os.fsencode(COMPILER))


def digest(source: Source) -> str:
    """What stands for a source in a key."""
    return hashlib.sha256(source).hexdigest() if isinstance(source, bytes) else source.digest


def load(program: Program, settings: _core.Settings) -> Library:
    """The program's kernels: from memory, from the disk cache or from the compiler."""
    # A digest, so that the table does not keep the program's constants.
    key = (digest(program.source), *program[1:], settings.reference, settings.tiles)
    with _lock:
        library = _libraries.setdefault(key, Library())
    with library.lock:
        if not library.loaded:
            library.fill(_core.build(settings, program._request()))
    return library


def signature(kernel: _core.Kernel) -> Signature:
    return Signature(
        tuple(OperandType(*operand) for operand in kernel.arguments),
        tuple(OperandType(*operand) for operand in kernel.results),
    )


def emit(source: Source, stage: str, options: Sequence[str] = ()) -> bytes:
    """What the compiler prints for `--emit=stage`. With options, it is cached on disk."""
    return _core.emit(current_settings(), Program(source, options=(*options,))._request(), stage)


def transform(source: Source, step: str, function: str = "", source_name: str = "") -> bytes:
    """What the compiler prints for `--transform=step`. It is cached on disk."""
    program = Program(source, source_name, function, options=(f"--transform={step}",))
    return _core.emit(current_settings(), program._request(), "bytecode")


def cache_info() -> CacheInfo:
    """How many programs this process has compiled, and how many it found on disk."""
    return CacheInfo(*_core.counters())


def _after_fork() -> None:
    """Drop the locks of threads that the child does not have."""
    global _lock
    _lock = threading.RLock()
    for library in list(_libraries.values()):
        library.lock = threading.RLock()


os.register_at_fork(after_in_child=_after_fork)
