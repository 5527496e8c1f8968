"""PyTorch's threads, lent to Einloom for the length of a call. See pool.cpp."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

from torch.autograd import profiler

_native = importlib.import_module("einloom._torch_pool")

# on_torch_pool(function, *args, **kwargs)
on_torch_pool: Callable[..., Any] = _native.on_torch_pool
changed_keys: Callable[[], int | None] = _native.changed_keys


def launch(name: str, kernel: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Call a kernel on those threads, as an event that PyTorch's profiler shows."""
    if not profiler._is_profiler_enabled:
        return on_torch_pool(kernel, *args, **kwargs) if kwargs else on_torch_pool(kernel, *args)
    with profiler.record_function(f"einloom::{name}"):
        return on_torch_pool(kernel, *args, **kwargs)
