"""The arrays that a function has captured. Each is copied once, however often it is traced."""

import weakref
from collections.abc import Hashable
from typing import Any

import numpy as np

from .._interop import stand_in

Array = np.ndarray[Any, Any]


class Constants:
    """Copies by the identity of their source. One lasts no longer than its source."""

    def __init__(self) -> None:
        self._copies: dict[Hashable, tuple[Any, Array]] = {}

    def copy_of(self, source: object, role: str) -> Array:
        array = np.asarray(stand_in(source, role, writing=False).tensor)
        # `w.T` is a new object each time, but the same view of the same owner.
        owner = source
        while (base := _base(owner)) is not None:
            owner = base
        self._forget_dead()
        start = array.ctypes.data if owner is not source or _is_numpy(source) else None
        key = (id(owner), start, array.shape, array.strides, array.dtype)
        if key not in self._copies:
            try:
                reference: Any = weakref.ref(owner)
            except TypeError:
                reference = lambda: owner  # noqa: E731
            self._copies[key] = reference, array.copy()
        return self._copies[key][1]

    def _forget_dead(self) -> None:
        for key, (reference, _) in list(self._copies.items()):
            if reference() is None:
                self._copies.pop(key, None)


def _is_numpy(array: object) -> bool:
    return isinstance(array, np.ndarray)


def _base(array: object) -> object | None:
    """What a view of NumPy or PyTorch is a view of."""
    return getattr(array, "base" if _is_numpy(array) else "_base", None)
