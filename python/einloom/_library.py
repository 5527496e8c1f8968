"""Compiled programs in memory: each is compiled once, however many threads ask for it."""

import hashlib
import os
import threading
import weakref
from typing import NamedTuple

from . import _core

COMPILER = os.path.join(os.path.dirname(_core.__file__), "einloom-compile")

# The strides of an argument, with None for a dynamic one; or None for row-major.
Layout = tuple[int | None, ...] | None


class Program(NamedTuple):
    """All that the compiler is told."""

    source: bytes
    source_name: str = ""
    function: str = ""  # empty for every public one
    layouts: tuple[Layout, ...] = ()


class Library:
    """The kernels of a program. It is shared for as long as anyone holds it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.loaded = False
        self.kernels: dict[str, _core.Kernel] = {}


class CacheInfo(NamedTuple):
    """Counts for this process."""

    compiles: int
    disk_hits: int


_lock = threading.Lock()
_libraries = weakref.WeakValueDictionary[object, Library]()


def current_settings() -> _core.Settings:
    """What the environment asks of the compiler now."""
    return _core.Settings.from_environment(os.fsencode(COMPILER))


def load(program: Program, settings: _core.Settings) -> Library:
    """The program's kernels: from memory, from the disk cache or from the compiler."""
    # A digest, so that the table does not keep a copy of the program's constants.
    key = program._replace(source=hashlib.sha256(program.source).digest())
    with _lock:
        library = _libraries.setdefault((key, settings.reference, settings.tiles), Library())
    with library.lock:
        if not library.loaded:
            kernels = _core.compile(
                settings,
                program.source,
                os.fsencode(program.source_name),
                os.fsencode(program.function),
                program.layouts,
            )
            library.kernels = {os.fsdecode(kernel.name): kernel for kernel in kernels}
            library.loaded = True
    return library


def emit(source: bytes, stage: str) -> bytes:
    """What the compiler prints for `--emit=stage`."""
    return _core.emit(current_settings(), source, stage)


def cache_info() -> CacheInfo:
    """How many programs this process has compiled, and how many it found on disk."""
    return CacheInfo(*_core.counters())


def _after_fork() -> None:
    """Drop the locks of threads that the child does not have."""
    global _lock
    _lock = threading.Lock()
    for library in list(_libraries.values()):
        library.lock = threading.Lock()


os.register_at_fork(after_in_child=_after_fork)
