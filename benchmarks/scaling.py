"""Two threads against one, on the rows that arithmetic bounds."""

from collections.abc import Sequence

import einloom as el
from benchmarks import machine, processes, report, timing
from benchmarks.row import Row
from benchmarks.timing import Pace, Timing

GROUPS = ["dense", "fused"]
GOAL = 1.8
# Cores do some five operations in the time that memory takes for a byte.
LEAST_OPERATIONS_PER_BYTE = 50
# About 0.4 ms on one thread. A shorter call also measures how fast a worker wakes.
LEAST_OPERATIONS = 3e7

COLUMNS = "{:<34} {:>14} {:>14} {:>8}  {}"


def _measure(row: Row, pace: Pace) -> tuple[Timing, Timing] | None:
    contest = row.contest()
    work = contest.work
    if work.operations < max(LEAST_OPERATIONS, LEAST_OPERATIONS_PER_BYTE * work.streamed_bytes):
        return None
    contest.einloom()
    samples: dict[int, list[float]] = {1: [], 2: []}
    for _ in range(pace.rounds):
        for threads, times in samples.items():
            el.set_num_threads(threads)
            times.append(timing.take_turn(contest.einloom, pace))
    return Timing.of(samples[1]), Timing.of(samples[2])


def run(rows: Sequence[Row], pace: Pace) -> None:
    own = machine.rate("fma", threads=2) / machine.rate("fma", threads=1)
    print(f"{machine.cpu_name()}. Its FMA rate on two threads is {own:.2f} times that on one.\n")
    print(COLUMNS.format("row", "one thread", "two threads", "speed-up", "").rstrip(), flush=True)
    gains = []
    for row in rows:
        if times := processes.run(_measure, row, pace):
            gains.append(times[0].seconds / times[1].seconds)
            verdict = "" if gains[-1] >= GOAL else f"BELOW {GOAL}"
            cells = row.name, *map(report.duration, times), f"{gains[-1]:.2f}", verdict
            print(COLUMNS.format(*cells).rstrip(), flush=True)
    print(f"\nAt {GOAL} or more: {sum(gain >= GOAL for gain in gains)} of {len(gains)}")
