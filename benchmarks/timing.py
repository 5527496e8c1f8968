"""Times contestants in turn, so that a slow spell of the machine hits them all."""

import statistics
import time
import timeit
from collections.abc import Mapping
from dataclasses import dataclass

from benchmarks.row import Call

TURN_SECONDS = 0.1
WARM_UP_SECONDS = 0.02  # for workers to wake and operands to return to the caches


@dataclass(frozen=True)
class Timing:
    seconds: float  # the median of the rounds
    spread: float  # their interquartile range, as a share of the median

    @staticmethod
    def of(samples: list[float]) -> "Timing":
        median = statistics.median(samples)
        if len(samples) == 1:
            return Timing(median, 0)
        low, _, high = statistics.quantiles(samples, method="inclusive")
        return Timing(median, (high - low) / median)


def wait_until_idle() -> None:
    """Waits, for a second at most, until the last contestant's workers stop spinning."""
    nap = 0.02
    for _ in range(50):
        before = time.process_time()
        time.sleep(nap)
        if time.process_time() - before < nap / 10:
            return


def warm_up(call: Call) -> float:
    """Returns a rough time for one call."""
    start, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < WARM_UP_SECONDS:
        call()
        calls += 1
    return elapsed / calls


def take_turn(call: Call) -> float:
    wait_until_idle()
    calls = max(1, round(TURN_SECONDS / warm_up(call)))
    return timeit.timeit(call, number=calls) / calls


def alternate(calls: Mapping[str, Call], rounds: int) -> dict[str, Timing]:
    samples: dict[str, list[float]] = {name: [] for name in calls}
    order = list(calls)
    for _ in range(rounds):
        for name in order:
            samples[name].append(take_turn(calls[name]))
        order.append(order.pop(0))
    return {name: Timing.of(times) for name, times in samples.items()}
