"""JAX's arrays. Imported only once an operand is JAX's."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from . import _core, _dlpack

# `device_put` takes some 100 us. A jitted identity takes a tenth of that, but it copies, and is
# compiled for each shape. So it serves small results, once their calls have lost as much time.
_MOST_BYTES_TO_COPY = 256 << 10
_CALLS_THAT_REPAY_COMPILING = 200

_beside = jax.jit(lambda result, operand: result, keep_unused=True)


def read(array: Any, role: str, writing: bool) -> _core.Tensor:
    """The array's memory, which nothing may write to."""
    if isinstance(array, jax.core.Tracer):
        raise refusal_of_tracer(role)
    if writing:
        raise ValueError(f"{role} is a JAX array, which is read-only, but it must be writable")
    if not isinstance(array.dtype, np.dtype):
        raise TypeError(f"{role}'s element type is {array.dtype}, but numbers were expected")
    with _dlpack.exporting(role):
        devices = array.devices()
    for device in devices:
        if device.platform != "cpu":
            raise BufferError(f"{role} is on the device {device}, but it must be on the CPU")
    # Unlike JAX's capsule, this view is marked read-only, and exists for every type.
    tensor = _core.import_array(np.asarray(array), role)
    assert tensor is not None
    return tensor


def refusal_of_tracer(role: str) -> TypeError:
    return TypeError(f"{role} is a JAX tracer, which has no values; pass it as an argument")


def is_narrow() -> bool:
    """Whether JAX would silently turn a 64-bit array into a 32-bit one."""
    return jax.dtypes.canonicalize_dtype(np.int64) != np.dtype(np.int64)


def wrap(result: np.ndarray[Any, Any], operand: Any) -> Any:
    """A result as JAX's array, placed as an operation of JAX on `operand` would place it.

    JAX takes over memory that is aligned to 64 bytes without a copy.
    """
    devices = operand.devices()
    if result.nbytes <= _MOST_BYTES_TO_COPY and len(devices) == 1:
        calls = _calls(result.shape, result.dtype, operand.shape, operand.dtype)
        if next(calls) >= _CALLS_THAT_REPAY_COMPILING:
            array = _beside(result, operand)
            # A trace may be active, or another device the default.
            if type(array) is type(operand) and array.devices() == devices:
                return array
    device = next(iter(devices))
    with jax.ensure_compile_time_eval(), jax.default_device(device):
        return jax.device_put(result, device if operand.committed else None, may_alias=True)


@functools.lru_cache(256)
def _calls(*signature: object) -> Iterator[int]:
    return itertools.count()
