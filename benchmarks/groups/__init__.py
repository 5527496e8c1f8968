"""Each module here is a group of the benchmark, and lists its rows in `ROWS`."""

import importlib

from benchmarks.row import Row

NAMES = ["dense", "fused", "sparse", "plugins", "models"]


def rows(*groups: str) -> list[Row]:
    return [row for name in groups for row in importlib.import_module(f"{__name__}.{name}").ROWS]
