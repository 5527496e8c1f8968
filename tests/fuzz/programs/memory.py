"""Arrays that touch a page which faults, so that an access past their edge ends the process."""

import ctypes
import mmap
from typing import NamedTuple

import numpy as np

# Wide, so that a stray row, and not just a stray vector, lands in it.
GUARD = 256 * mmap.PAGESIZE
SIDES = ("end", "start")

_FILLER = 0x7F  # a huge number or NaN in every float
_mprotect = ctypes.CDLL(None).mprotect
_mprotect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


class Layout(NamedTuple):
    """The default is row-major. Axes that it does not mention are so too."""

    order: tuple = ()  # of the axes in memory, from the outermost
    steps: tuple = ()  # of each axis; 0 repeats an element
    padding: int = 0  # elements after each row
    misaligned: bool = False

    def steps_for(self, rank):
        return (*self.steps, *[1] * rank)[:rank]

    def strides(self, shape):
        """In elements."""
        steps, strides, extent = self.steps_for(len(shape)), [0] * len(shape), 1
        order = [axis for axis in self.order if axis < len(shape)]
        for axis in reversed(order + [axis for axis in range(len(shape)) if axis not in order]):
            strides[axis] = steps[axis] * extent
            extent = extent * max(abs(steps[axis]) * shape[axis], 1) + self.padding
        return strides


class Guarded:
    """A copy of `data` whose first or last byte is beside a guard, or one off if misaligned."""

    def __init__(self, data, side, layout=Layout(), writable=False):  # noqa: B008
        strides = [stride * data.itemsize for stride in layout.strides(data.shape)]
        reaches = [stride * (size - 1) for stride, size in zip(strides, data.shape, strict=True)]
        span = sum(map(abs, reaches)) + data.itemsize if data.size else 0
        room = (span // mmap.PAGESIZE + 1) * mmap.PAGESIZE
        pages = np.frombuffer(mmap.mmap(-1, room + 2 * GUARD, mmap.MAP_PRIVATE), np.uint8)
        self._bytes = pages[GUARD:-GUARD]
        self._bytes[:] = _FILLER
        first = layout.misaligned if side == "start" else room - span - layout.misaligned
        first -= sum(reach for reach in reaches if reach < 0) if data.size else 0
        self.array = np.ndarray(data.shape, data.dtype, pages, GUARD + first, strides)
        self.array[...] = data
        self.array.flags.writeable = writable
        _protect(pages[:GUARD], 0)
        _protect(pages[-GUARD:], 0)
        if not writable:
            _protect(self._bytes, mmap.PROT_READ)

    def has_stray_writes(self):
        """Whether a byte between or beside the elements has changed. It spoils the elements."""
        self.array.view(f"V{self.array.itemsize}")[...] = bytes([_FILLER]) * self.array.itemsize
        return (self._bytes != _FILLER).any()


def _protect(pages, access):
    if _mprotect(pages.ctypes.data, pages.size, access):
        raise OSError("mprotect failed")
