"""The arrays that a function has captured. Each is copied once, however often it is traced."""

import weakref
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from .._interop import stand_in
from .._source import check_size
from .._sparse.making import asarray
from .._sparse.tensor import Tensor

Array = np.ndarray[Any, Any]
Copy = TypeVar("Copy")


class Constants:
    """Copies, by the identity of what they were made from."""

    def __init__(self) -> None:
        self._copies: dict[Hashable, tuple[Callable[[], object], Any]] = {}

    def copy_of(self, source: object, role: str) -> Array:
        array = np.asarray(stand_in(source, role, writing=False).tensor)
        if isinstance(source, np.generic):
            return array
        check_size(array.nbytes, role)
        # `w.T` is a new object each time, but the same view of the same owner.
        owner = _owner(source)
        start = None if owner is source else array.ctypes.data
        key = (id(owner), start, array.shape, array.strides, array.dtype)
        return self._once(key, owner, array.copy)

    def sparse_copy_of(self, source: object, role: str) -> Tensor:
        def copy() -> Tensor:
            tensor = asarray(source)
            return tensor.with_values(np.array(stand_in(tensor.values, role, False).tensor))

        return self._once(id(source), source, copy)

    def _once(self, key: Hashable, owner: object, copy: Callable[[], Copy]) -> Copy:
        entry = self._copies.get(key)
        if entry is None or entry[0]() is not owner:
            entry = self._copies[key] = _reference(owner), copy()
        made: Copy = entry[1]
        return made

    def forget_dead(self) -> None:
        """Drop the copies of arrays that no later trace can meet."""
        for key, (reference, _) in list(self._copies.items()):
            if reference() is None:
                self._copies.pop(key, None)


def _owner(array: object) -> object:
    """What a view of NumPy or PyTorch is a view of."""
    base = array.base if isinstance(array, np.ndarray) else getattr(array, "_base", None)
    return _owner(base) if hasattr(base, "shape") else array


def _reference(owner: object) -> Callable[[], object]:
    """A weak reference, if the type has those."""
    return weakref.ref(owner) if type(owner).__weakrefoffset__ else lambda: owner
