"""Gives each row a process of its own.

That keeps a row independent of those before it: its sizes have not gone dynamic, and no memory is
left over to hide what it needs. The processes are forks of one that has only imported the peers.
"""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_CONTEXT = multiprocessing.get_context("forkserver")


def preload_peers(models: bool) -> None:
    """Call this first. Einloom is left out, since it would know that it runs in a fork."""
    libraries = ["transformers.modeling_utils", "timm"] if models else []
    _CONTEXT.set_forkserver_preload(["benchmarks.preloaded", *libraries])


def run(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    with ProcessPoolExecutor(1, _CONTEXT) as process:
        return process.submit(function, *args, **kwargs).result()
