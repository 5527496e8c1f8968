"""Registers the handlers with XLA, and tells them what each custom call stands for."""

import functools
import hashlib
import importlib
import os
import threading
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import jax

from .. import _library
from .._sparse.formats import DENSE, SINGLETON, Format
from .._sparse.pattern import Pattern
from .._transform.program import Program

CALL = "einloom_call"
ORDER = "einloom_order"

_xla: Any = importlib.import_module("einloom._xla")


@functools.cache
def _register() -> None:
    # Before its backend has started, JAX would register the handlers ahead of their state's type.
    jax.devices("cpu")
    state: Any = {"type_id": _xla.STATE_ID, "type_info": _xla.STATE_INFO}
    jax.ffi.register_ffi_type("einloom_state", state)
    for name, handler in ((CALL, _xla.CALL), (ORDER, _xla.ORDER)):
        jax.ffi.register_ffi_target(name, {"instantiate": _xla.INSTANTIATE, "execute": handler})


class Indexed(NamedTuple):
    """A pattern whose arrays are operands, and so may differ from run to run."""

    shape: tuple[int, ...]
    format: Format

    @property
    def array_count(self) -> int:
        return sum({DENSE: 0, SINGLETON: 1}.get(level.kind, 2) for level in self.format.levels)


# Where an argument of a program comes from. None is one dense operand.
Source = Pattern | Indexed | None


class Lease:
    """Keeps a key bound until XLA has compiled, and so holds the binding itself."""

    def __init__(self, key: str) -> None:
        self.key = key


_lock = threading.Lock()
_leases = weakref.WeakValueDictionary[str, Lease]()
# What each binding points to.
_owners: dict[str, object] = {}


def _renew_lock() -> None:
    """The thread that held it may be missing from a forked child."""
    global _lock
    _lock = threading.Lock()


os.register_at_fork(after_in_child=_renew_lock)


def bind(name: str, program: Program | None, sources: Sequence[Source]) -> Lease:
    settings = _library.current_settings()
    identity = (name, program and program.digest, *map(_identity_of, sources))
    digest = hashlib.sha256(repr((identity, settings.reference, settings.tiles)).encode())
    name = name.encode(errors="replace").decode()
    key = f"{name}#{digest.hexdigest()}"
    kernel = program and program.kernel
    with _lock:
        _register()
        lease = _leases.setdefault(key, Lease(key))
        for stale in [each for each in _owners if each not in _leases]:
            if _xla.unbind(stale):
                del _owners[stale]
        if key not in _owners:
            described = [s.handle.address if isinstance(s, Pattern) else s for s in sources]
            _xla.bind(key, name, kernel.address if kernel else 0, described)
            _owners[key] = kernel, sources
    return lease


def _identity_of(source: Source) -> object:
    if not isinstance(source, Pattern):
        return source and (source.shape, *source.format)
    if "digest" not in source.cache:
        arrays = [hashlib.sha256(np.ascontiguousarray(x).data).digest() for x in source.arrays]
        source.cache["digest"] = source.shape, *source.format, arrays
    return source.cache["digest"]
