"""Each module here is a group of the benchmark, and lists its rows in `ROWS`."""

import importlib
import pkgutil

from benchmarks.row import Row


def names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def rows(group: str) -> list[Row]:
    return list(importlib.import_module(f"{__name__}.{group}").ROWS)
