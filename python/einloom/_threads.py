"""The size of the pool that runs kernels."""

import operator

from . import _core


def set_num_threads(count: int, /) -> None:
    """Run kernels on `count` threads, of which the caller's is one."""
    count = operator.index(count)
    if count.bit_length() > 63:
        raise ValueError("the thread count is out of range: it does not fit 64 bits")
    _core.set_num_threads(count)


def get_num_threads() -> int:
    """The number of threads that a kernel may use."""
    return _core.get_num_threads()
