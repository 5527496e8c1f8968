"""The values of a sparse tensor, which stay an array of their own framework.

The runtime moves them, unless that framework is tracking them. Then the runtime only says where
each one goes, so that a gradient finds its way back to the caller's array, in the caller's order.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._dtypes import as_dtype
from .._interop import detour_of, is_instance, stand_in

# Takes values and room for their destinations. Gives no values if those are right as they are.
Maker = Callable[[Any, _core.Tensor | None], tuple[_core.Pattern, Any]]


def as_values(values: Any, role: str) -> Any:
    """An array of PyTorch or JAX as it is, and anything else as NumPy's."""
    if is_instance(values, "torch", "Tensor") or is_instance(values, "jax", "Array"):
        return values
    if type(values) is np.ndarray or isinstance(values, list | tuple):
        values = np.asarray(values)
        as_dtype(values.dtype, f"{role}'s element type")
        return values
    return to_numpy(values, role)


def to_numpy(array: Any, role: str) -> np.ndarray[Any, Any]:
    """A view of any array, without the gradient that it may require."""
    array = array.detach() if getattr(array, "requires_grad", False) else array
    return np.asarray(stand_in(array, role, writing=False).tensor)


def made_with(make: Maker, values: Any, role: str) -> tuple[_core.Pattern, Any]:
    """The pattern that `make` gives, and `values` in its order."""
    if detour_of(values, role) is None:
        handle, moved = make(values, None)
        return handle, values if moved is None else moved
    destinations = np.full(values.shape[0], -1, np.int64)
    handle, _ = make(np.zeros(values.shape, np.bool), _core.import_array(destinations, role))
    count = handle.entry_count
    if np.array_equal(destinations, np.arange(count)):
        return handle, values
    destinations[destinations < 0] = count
    return handle, _add_at(values, destinations, count + 1)[:count]


def _add_at(values: Any, destinations: np.ndarray[Any, Any], count: int) -> Any:
    is_narrow = as_dtype(values.dtype).name in ("float16", "bfloat16")
    if is_instance(values, "torch", "Tensor"):
        wide = values.float() if is_narrow else values
        index = sys.modules["torch"].from_numpy(destinations)
        return wide.new_zeros(count).index_add(0, index, wide).to(values.dtype)
    wide = values.astype(np.float32) if is_narrow else values
    zeros = sys.modules["jax"].numpy.zeros(count, wide.dtype)
    return zeros.at[destinations].add(wide).astype(values.dtype)
