"""The slow way in: operands that the extension does not read by itself.

Each is refused with the reason, or gets a stand-in, which is a `Tensor` over its memory.
Only an array whose bytes do not spell its values in native order is copied.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import _core, _dlpack
from ._composite import Composite
from ._core import Framework, Tensor
from ._plugins import Detour

_SPARSE_CLASSES = (
    ("einloom._sparse.tensor", "Tensor"),
    ("scipy.sparse", "sparray"),
    ("scipy.sparse", "spmatrix"),
    ("torch", "Tensor"),
    ("jax.experimental.sparse", "JAXSparse"),
)

# For each class of JAX's that has proved to be a plain array, the way past all other questions.
_JAX_READERS: dict[type, Callable[[Any, str, bool], Tensor]] = {}


class StandIn(NamedTuple):
    """What a kernel reads or writes in place of an operand."""

    tensor: Tensor
    framework: Framework = Framework.NONE
    finish: Callable[[], object] | None = None  # runs after a write
    copied: bool = False


def examine(operand: Any, role: str, writing: bool) -> Any:
    """How a call is to treat an operand that the extension has not recognised.

    That is a `StandIn`, a `Detour`, or a `sparse.Tensor` to read in its place.
    """
    if read := _JAX_READERS.get(type(operand)):
        return StandIn(read(operand, role, writing), Framework.JAX)
    if isinstance(operand, Composite) and not writing:
        kind = type(operand).__name__
        return Detour(None, TypeError(f"{role} is a {kind}, but a module takes plain arrays"))
    if not writing and (library := sparse_library(operand)):
        from ._sparse import splitters
        from ._sparse.making import as_operand

        splitters.offer(operand, library)
        return as_operand(operand, role)
    if (detour := detour_of(operand, role)) is not None:
        return detour
    # With gradients turned off, none is lost.
    plain = operand.detach() if getattr(operand, "requires_grad", False) else operand
    return stand_in(plain, role, writing)


def detour_of(array: Any, role: str) -> Detour | None:
    """The way through its plugin, if a framework is tracking the array."""
    if type(array) is np.ndarray:
        return None
    if is_instance(array, "torch", "Tensor"):
        from . import _torch

        refusal = _torch.tracking(array, role)
        return None if refusal is None else Detour("torch", refusal)
    if is_instance(array, "jax.core", "Tracer"):
        from . import _jax

        return Detour("jax", _jax.refusal_of_tracer(role))
    return None


def stand_in(operand: Any, role: str, writing: bool) -> StandIn:
    """The stand-in for an input, or for an output if `writing`."""
    if is_instance(operand, "numpy.ma", "MaskedArray"):
        raise TypeError(f"{role} is a masked array, whose mask would be lost; use .filled()")
    if isinstance(operand, np.ndarray) or (isinstance(operand, np.generic) and not writing):
        return _from_array(np.asarray(operand), Framework.NUMPY, role)
    if is_instance(operand, "torch", "Tensor"):
        from . import _torch

        tensor, finish, copied = _torch.read(operand, role)
        return StandIn(tensor, Framework.TORCH, finish, copied)
    if is_instance(operand, "jax", "Array") or is_instance(operand, "jax.core", "Tracer"):
        from . import _jax

        tensor = _jax.read(operand, role, writing)
        _JAX_READERS[type(operand)] = _jax.read
        return StandIn(tensor, Framework.JAX)
    if (exchanged := _core.import_exchange(operand, role)) is not None:
        return StandIn(exchanged)
    if hasattr(operand, "__dlpack__"):
        return StandIn(_dlpack.consume(operand, role))
    if type(operand).__name__ == "PyCapsule":
        return StandIn(_core.import_capsule(operand, role))
    return _from_array(_view_buffer(operand, role), Framework.NONE, role)


def from_dlpack(x: object, /) -> Tensor:
    """A `Tensor` that shares the memory of any dense operand, and keeps it alive."""
    if isinstance(x, Tensor):
        return x
    tensor, _, _, copied = stand_in(x, "from_dlpack: x", writing=False)
    # A write to a copy would never reach `x`.
    return _core.read_only(tensor) if copied else tensor


def sparse_library(value: Any) -> str | None:
    """Whose sparse object it is, if it is one."""
    kind: type = type(value)
    if (library := _library_of(kind)) != "torch":
        return library
    return library if str(value.layout).startswith("torch.sparse") else None


@functools.lru_cache
def _library_of(kind: type) -> str | None:
    for module, name in _SPARSE_CLASSES:
        if issubclass(kind, getattr(sys.modules.get(module), name, ())):
            return module.partition(".")[0]
    return None


def is_instance(value: object, module: str, name: str) -> bool:
    """Like `isinstance`, without importing a module that nobody has."""
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(value, kind)


def _view_buffer(operand: Any, role: str) -> np.ndarray[Any, Any]:
    try:
        buffer = memoryview(operand)
    except TypeError:
        kind = type(operand)
        name = f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
        raise TypeError(
            f"{role} is of type {name}, but a dense array was expected: "
            "an object with __dlpack__ or the buffer protocol"
        ) from None
    with _dlpack.exporting(role):
        return np.asarray(buffer)


def _from_array(array: np.ndarray[Any, Any], framework: Framework, role: str) -> StandIn:
    if (tensor := _core.import_array(array, role)) is not None:
        return StandIn(tensor, framework)
    # Its bytes are swapped, or its strides are not whole elements.
    copy = array.astype(array.dtype.newbyteorder("="), order="C")
    copy.flags.writeable = array.flags.writeable
    tensor = _from_array(copy, framework, role).tensor
    return StandIn(tensor, framework, lambda: np.copyto(array, copy), copied=True)
