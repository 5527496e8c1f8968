"""The consumer's side of Python's DLPack protocol."""

import contextlib
from collections.abc import Iterator
from typing import Any

from . import _core

_VERSION = (1, 3)


@contextlib.contextmanager
def exporting(role: str) -> Iterator[None]:
    """Name the operand in whatever its own library raises."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise BufferError(f"{role} could not be exported: {error}") from error


def consume(producer: Any, role: str) -> _core.Tensor:
    """A tensor over the memory of an object with `__dlpack__`."""
    if hasattr(producer, "__dlpack_device__"):
        with exporting(role):
            kind, number = producer.__dlpack_device__()
            device = int(kind), int(number or 0)
        _core.check_device(device, role)
    with exporting(role):
        try:
            capsule = producer.__dlpack__(max_version=_VERSION)
        except TypeError:  # The producer is older than versioned capsules.
            capsule = producer.__dlpack__()
    return _core.import_capsule(capsule, role)
