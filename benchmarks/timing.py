"""Times contestants in turn, so that a slow spell of the machine hits them all."""

import contextlib
import statistics
import threading
import time
import timeit
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks.row import Call

# A peer whose best turn takes this many times the worst of another cannot be the fastest.
OUT_OF_REACH = 2
ROUNDS_FOR_ALL = 2
# A call of this many seconds is its own warm-up.
LONG_CALL = 0.5


@dataclass(frozen=True)
class Pace:
    rounds: int = 7
    turn: float = 0.1  # seconds
    warm_up: float = 0.02  # seconds for workers to wake and operands to return to the caches


@dataclass(frozen=True)
class Timing:
    seconds: float  # the median of the rounds
    spread: float  # their interquartile range, as a share of the median
    rounds: int

    @staticmethod
    def of(samples: list[float]) -> "Timing":
        median = statistics.median(samples)
        if len(samples) == 1:
            return Timing(median, 0, 1)
        low, _, high = statistics.quantiles(samples, method="inclusive")
        return Timing(median, (high - low) / median, len(samples))


def _another_thread_runs() -> bool:
    for thread in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):  # It has just ended.
            state = (thread / "stat").read_text().rpartition(") ")[2][0]
            if state == "R" and int(thread.name) != threading.get_native_id():
                return True
    return False


def wait_until_idle() -> None:
    """Waits, for a second at most, until the last contestant's workers stop spinning."""
    deadline = time.perf_counter() + 1
    while _another_thread_runs() and time.perf_counter() < deadline:
        time.sleep(0.001)


def warm_up(call: Call, seconds: float) -> float:
    """Returns a rough time for one call."""
    start, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        call()
        calls += 1
    return elapsed / calls


def take_turn(call: Call, pace: Pace) -> float:
    wait_until_idle()
    if (rough := warm_up(call, pace.warm_up)) > LONG_CALL:
        return rough
    calls = max(1, round(pace.turn / rough))
    return timeit.timeit(call, number=calls) / calls


def alternate(
    calls: Mapping[str, Call], pace: Pace, rivals: Collection[str] = ()
) -> dict[str, Timing]:
    """Only the fastest of `rivals` matters, so those far behind it stop early."""
    samples: dict[str, list[float]] = {name: [] for name in calls}
    order = list(calls)
    for done in range(1, pace.rounds + 1):
        for name in order:
            samples[name].append(take_turn(calls[name], pace))
        order.append(order.pop(0))
        if done == ROUNDS_FOR_ALL and rivals:
            reach = OUT_OF_REACH * min(max(samples[name]) for name in rivals)
            order = [name for name in order if name not in rivals or min(samples[name]) <= reach]
    return {name: Timing.of(times) for name, times in samples.items()}
