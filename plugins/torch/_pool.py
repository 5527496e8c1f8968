"""PyTorch's threads, lent to Einloom for the length of a call. See pool.cpp."""

import importlib
from collections.abc import Callable
from typing import Any

# on_torch_pool(function, *args, **kwargs)
on_torch_pool: Callable[..., Any] = importlib.import_module("einloom._torch_pool").on_torch_pool
