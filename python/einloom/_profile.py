"""`einloom.profile`: where the time of a call goes."""

import statistics
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from . import _core

# Enough calls for a median that is steady, in a time that nobody minds.
_SECONDS = 0.5
_MIN_CALLS = 3
_MAX_CALLS = 1000


class Row(NamedTuple):
    kernel: str  # what it computes, and where that was written
    runs: int  # in one call
    seconds: float  # of all those runs


class Profile:
    """The median times of a call. It iterates over its kernels, the slowest first."""

    def __init__(self, rows: list[Row], seconds: float, calls: int) -> None:
        self.rows = sorted(rows, key=lambda row: -row.seconds)
        self.seconds = seconds
        self.calls = calls

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __repr__(self) -> str:
        def line(seconds: float, runs: object, what: str) -> str:
            return f"{_duration(seconds):>10} {seconds / self.seconds:6.1%} {runs:>5}  {what}"

        rest = max(0.0, self.seconds - sum(row.seconds for row in self))
        return "\n".join(
            [
                f"{'time':>10} {'share':>6} {'runs':>5}  kernel",
                *(line(row.seconds, row.runs, row.kernel) for row in self),
                line(rest, "", "outside kernels: checks, allocation, copies and Python"),
                line(self.seconds, "", f"total, the median of {self.calls} calls"),
            ]
        )


def profile(function: Callable[..., object], /, *args: object, **kwargs: object) -> Profile:
    """Call `function` repeatedly, and time each of Einloom's kernels that it runs.

    It may be a module's function, a `jit` function or any Python function that calls those on
    this thread. The first call, which may compile, does not count.
    """
    totals: list[float] = []

    def call() -> None:
        start = time.perf_counter()
        function(*args, **kwargs)
        totals.append(time.perf_counter() - start)

    function(*args, **kwargs)
    samples: dict[bytes, list[tuple[int, float]]] = {}
    end = time.perf_counter() + _SECONDS
    while len(totals) < _MIN_CALLS or (len(totals) < _MAX_CALLS and time.perf_counter() < end):
        for kernel, runs, seconds in _core.time_kernels(call):
            samples.setdefault(kernel, []).append((runs, seconds))
    rows = [
        Row(
            kernel.decode(errors="replace"),
            statistics.median_low(runs for runs, _ in seen),
            statistics.median(seconds for _, seconds in seen),
        )
        for kernel, seen in samples.items()
    ]
    return Profile(rows, statistics.median(totals), len(totals))


def _duration(seconds: float) -> str:
    for unit, scale in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= scale:
            return f"{seconds / scale:.2f} {unit}"
    return f"{seconds / 1e-6:.2f} us"
