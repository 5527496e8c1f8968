"""Hunts cliffs: random problems of every kind, against NumPy, SciPy and eager PyTorch.

The groups' rows are the shapes that everyone tunes for, and these are the ones that nobody does.
They share one process and take short turns, so a single ratio is rough: time it again with -k.
"""

import bisect
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from benchmarks import report
from benchmarks.measure import Measurement, Options, measure
from benchmarks.row import Contest, Row, Work
from benchmarks.sweep import contractions, sparse, streams
from benchmarks.timing import Pace

KINDS = [
    contractions.matmul,
    contractions.mixed,
    contractions.batched,
    contractions.einsum,
    contractions.convolution,
    streams.reduction,
    streams.elementwise,
    sparse.sparse,
]
PACE = Pace(rounds=5, turn=0.012, warm_up=0.004)
EAGER_PEERS = "^(?!.*(compiled|JAX|ONNX))"

GOAL_OF_MEAN = 1.2
# A cliff is a ratio below this, in a call that is too long to be mostly overhead.
CLIFF, SHORTEST_CLIFF = 0.7, 20e-6
BIN_EDGES = [0.25, 0.5, CLIFF, 1, 1.5, 2, 4, 8]


def problems(seed: int, count: int) -> list[Row]:
    """A problem depends on the seed and its number alone."""
    rows = []
    for number in range(count):
        kind = KINDS[number % len(KINDS)]
        row = kind(Random(f"{seed} {number}"))
        rows.append(
            replace(row, name=f"#{number} {kind.__name__}: {row.name}", series=kind.__name__)
        )
    return rows


def _times_only(row: Row) -> Row:
    def contest() -> Contest:
        return replace(row.contest(), work=Work(), bounded_memory=False)

    return replace(row, contest=contest)


def _line(measured: Measurement) -> str:
    peer, time = next(iter(measured.peers.items()))
    ours, theirs = report.duration(measured.einloom), report.duration(time)
    return f"{measured.ratio:6.2f} {ours:>14}  {peer:<14} {theirs:>14}  {measured.row.name}"


def summary(measurements: Sequence[Measurement]) -> str:
    def ratio(measured: Measurement) -> float:
        return measured.ratio or 0

    ratios = list(map(ratio, measurements))
    counts = Counter(bisect.bisect(BIN_EDGES, each) for each in ratios)
    lines = ["", "Ratio         problems"]
    for place, (low, high) in enumerate(zip([0, *BIN_EDGES], [*BIN_EDGES, None], strict=True)):
        span = f"{low} to {high}" if high else f"{low} and up"
        bar = "#" * round(100 * counts[place] / len(ratios))
        lines.append(f"{span:<12} {counts[place]:4} {bar}".rstrip())

    lines += ["", "Kind          problems  geometric mean  lowest"]
    for kind in dict.fromkeys(each.row.series for each in measurements):
        own = [ratio(each) for each in measurements if each.row.series == kind]
        lines.append(
            f"{kind:<13} {len(own):8} {statistics.geometric_mean(own):15.2f} {min(own):7.2f}"
        )

    long = sorted(
        (each for each in measurements if each.einloom.seconds > SHORTEST_CLIFF), key=ratio
    )
    over = f"over {SHORTEST_CLIFF * 1e6:.0f} us"
    lines += ["", f"The worst that take {over}:", *map(_line, long[:10]), ""]
    mean, cliffs = statistics.geometric_mean(ratios), sum(ratio(each) < CLIFF for each in long)
    lines.append(f"Geometric mean of {len(ratios)} problems: {mean:.2f}, goal {GOAL_OF_MEAN}")
    lines.append(f"Below {CLIFF} among the {len(long)} that take {over}: {cliffs}, goal 0")
    return "\n".join(lines)


def run(rows: Sequence[Row], pace: Pace, verbose: bool) -> bool:
    """Prints the results, and tells whether Einloom got every problem right."""
    measurements, faults = [], []
    for row in rows:
        try:
            measured = measure(_times_only(row), Options(pace, EAGER_PEERS))
        except Exception as error:  # One refusal must not hide the other problems.
            faults.append(f"FAILED {row.name}: {type(error).__name__}: {error}")
            continue
        if not measured.right:
            faults.append(f"WRONG RESULT {row.name}")
        elif not measured.peers:
            print(f"No peer for {row.name}: {measured.excluded}", flush=True)
        else:
            measurements.append(measured)
            if verbose:
                print(_line(measured), flush=True)
    if measurements:
        print(summary(measurements))
    for fault in faults:
        print(fault)
    return not faults
