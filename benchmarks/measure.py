"""Measures one row: its memory, whether each result is right, and then the times."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import einloom as el
from benchmarks import THREADS, machine, timing
from benchmarks.row import Call, Contest, Row, Work

EINLOOM = "Einloom"
MEMORY_PER_THREAD = 16 << 20
SHARE_THAT_MEETS_ANY_FLOOR = 0.85


@dataclass(frozen=True)
class Options:
    pace: timing.Pace
    peers: str  # a regular expression


@dataclass(frozen=True)
class Measurement:
    row: Row
    right: bool
    einloom: timing.Timing
    peers: dict[str, timing.Timing]  # the fastest first
    excluded: dict[str, str]  # peers that do not count, and why
    limit: machine.Limit | None
    extra_memory: int | None  # beyond the result
    process_memory: Mapping[str, int]

    @property
    def ratio(self) -> float | None:
        return next((peer.seconds / self.einloom.seconds for peer in self.peers.values()), None)

    @property
    def peer_ratios(self) -> dict[str, float]:
        """Against the peers that have a floor of their own."""
        names = [name for name in self.row.peer_floors if name in self.peers]
        return {name: self.peers[name].seconds / self.einloom.seconds for name in names}

    @property
    def share(self) -> float | None:
        return self.limit.seconds / self.einloom.seconds if self.limit else None

    @property
    def meets_floor(self) -> bool:
        if any(ratio < self.row.peer_floors[name] for name, ratio in self.peer_ratios.items()):
            return False
        return self.right and (
            (self.ratio or 0) >= (self.row.floor or 0)
            or (self.share or 0) >= SHARE_THAT_MEETS_ANY_FLOOR
        )

    @property
    def meets_goal(self) -> bool:
        if not self.row.goal or not self.right:
            return False
        pairs = (self.ratio, self.row.goal.ratio), (self.share, self.row.goal.share)
        return any(value and goal and value >= goal for value, goal in pairs)

    @property
    def meets_memory_bound(self) -> bool:
        if any(peak < self.process_memory[EINLOOM] for peak in self.process_memory.values()):
            return False
        return (self.extra_memory or 0) <= THREADS * MEMORY_PER_THREAD


def as_numpy(result: Any) -> NDArray[Any]:
    # PyTorch does not give NumPy its bfloat16.
    return np.asarray(result.float() if str(result.dtype) == "torch.bfloat16" else result)


def fault(result: Any, expected: NDArray[Any], tolerance: float) -> str | None:
    """What is wrong with a result, if anything."""
    values = as_numpy(result).astype(np.float64)
    if values.shape != expected.shape:
        return f"wrong shape {values.shape}"
    error = np.abs(values - expected).max() / (np.abs(expected).max() or 1)
    return None if error <= tolerance else f"wrong by {error:.2g} of the largest value"


def extra_memory(call: Call) -> int:
    # Loads the libraries that any first call needs, without reserving any scratch.
    el.einsum("i,i->", np.ones(2), np.ones(2))
    machine.reset_peak_memory()
    before = machine.peak_memory()
    result = call()
    return max(0, machine.peak_memory() - before - int(result.nbytes))


def admit_peers(
    contest: Contest, expected: NDArray[Any], pattern: str
) -> tuple[dict[str, Call], dict[str, str]]:
    admitted, excluded = {}, {}
    for name, set_up in contest.peers.items():
        if not re.search(pattern, name, re.IGNORECASE):
            continue
        try:
            call = set_up()
            reason = fault(contest.summarise(call()), expected, contest.tolerance)
        except Exception as error:  # Each library has its own way to refuse a type.
            reason = f"cannot run: {type(error).__name__}: {error}".splitlines()[0]
        if reason:
            excluded[name] = reason
        else:
            admitted[name] = call
    return admitted, excluded


def idle_limit(work: Work) -> machine.Limit | None:
    timing.wait_until_idle()
    return machine.limit(work)


def measure(row: Row, options: Options) -> Measurement:
    el.set_num_threads(THREADS)
    contest = row.contest()
    memory = extra_memory(contest.einloom) if contest.bounded_memory else None
    expected = contest.expected()
    right = fault(contest.summarise(contest.einloom()), expected, contest.tolerance) is None
    peers, excluded = admit_peers(contest, expected, options.peers)

    calls = {EINLOOM: contest.einloom, **peers}
    earlier = idle_limit(contest.work)
    if contest.seconds_of:
        times = {name: timing.Timing.of([contest.seconds_of(name)]) for name in calls}
    else:
        times = timing.alternate(calls, options.pace, peers.keys() - row.peer_floors.keys())
    einloom = times.pop(EINLOOM)
    ranked = dict(sorted(times.items(), key=lambda item: item[1].seconds))
    # A limit from a slow spell of the machine would flatter the row.
    limits = filter(None, [earlier, idle_limit(contest.work)])
    limit = min(limits, key=lambda each: each.seconds, default=None)
    return Measurement(
        row, right, einloom, ranked, excluded, limit, memory, contest.process_memory()
    )
