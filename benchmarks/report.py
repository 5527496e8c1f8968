"""The table that the benchmark prints."""

import statistics
from collections import defaultdict

from benchmarks import THREADS, machine
from benchmarks.measure import MEMORY_PER_THREAD, Measurement, Options
from benchmarks.timing import Timing

COLUMNS = "{:<34} {:>14}  {:<16} {:>14} {:>6} {:>5} {:>10}  {:>7}  {:<15} {}"


def seconds(time: float) -> str:
    time = float(f"{time:.3g}")
    scale, unit = (1, "s") if time >= 1 else (1e3, "ms") if time >= 1e-3 else (1e6, "us")
    return f"{time * scale:.3g} {unit}"


def duration(timing: Timing) -> str:
    return f"{seconds(timing.seconds)} ~{timing.spread:3.0%}"


def share(measured: Measurement) -> str:
    return f"{measured.share:.0%} of {measured.limit.rate}" if measured.limit else ""


def heading(options: Options) -> str:
    titles = ("row", "Einloom", "fastest peer", "its time", "ratio", "floor", "goal", "memory")
    return (
        f"{machine.cpu_name()}, {THREADS} threads. "
        f"Medians of {options.pace.rounds} rounds; ~ is the interquartile range.\n"
        "A ratio above 1 means that Einloom is ahead. Memory is the peak beyond the result.\n\n"
    ) + COLUMNS.format(*titles, "", "share of the limit")


def verdict(measured: Measurement) -> str:
    if not measured.right:
        return "WRONG RESULT"
    if not measured.meets_memory_bound:
        return "TOO MUCH MEMORY"
    if not measured.meets_floor:
        return "BELOW FLOOR" if measured.peers else "NO PEER"
    return "goal met" if measured.meets_goal else ""


def note(measured: Measurement) -> str:
    """What a row has to say beyond its columns."""
    found = [
        f"against {name}: {ratio:.2f}, floor {measured.row.peer_floors[name]}"
        for name, ratio in measured.peer_ratios.items()
    ]
    if peaks := measured.process_memory:
        each = (f"{name} {peak / 2**20:.0f} MB" for name, peak in peaks.items())
        found.append(f"peak of a whole process: {', '.join(each)}")
    return "; ".join(found)


def line(measured: Measurement, verbose: bool) -> str:
    peers = [(name, duration(timing)) for name, timing in measured.peers.items()]
    lines = [
        COLUMNS.format(
            measured.row.name,
            duration(measured.einloom),
            *(peers[0] if peers else ("-", "-")),
            f"{measured.ratio:.2f}" if measured.ratio else "-",
            measured.row.floor or "-",
            str(measured.row.goal or "-"),
            "-" if measured.extra_memory is None else f"{measured.extra_memory / 2**20:.1f} MB",
            verdict(measured),
            share(measured),
        )
    ]
    if verbose:
        lines += [COLUMNS.format("", "", *peer, *[""] * 6) for peer in peers[1:]]
    if note(measured):
        lines.append(f"  {note(measured)}")
    return "\n".join(text.rstrip() for text in lines)


def summary(measurements: list[Measurement]) -> list[str]:
    lines = []
    series = defaultdict(list)
    for measured in measurements:
        for peer, reason in measured.excluded.items():
            lines.append(f"Not counted in {measured.row.name}: {peer} ({reason})")
        if measured.row.series and measured.ratio:
            series[measured.row.series, measured.row.series_floor].append(measured.ratio)
    floors = [each.meets_floor for each in measurements if each.row.floor]
    for (name, floor), ratios in series.items():
        mean = statistics.geometric_mean(ratios)
        lines.append(f"Geometric mean of {len(ratios)} {name} rows: {mean:.2f}")
        if floor:
            lines[-1] += f", floor {floor}"
            floors.append(mean >= floor)

    bounds = [each.meets_memory_bound for each in measurements if each.extra_memory is not None]
    lines.append(f"Floors met: {sum(floors)} of {len(floors)}")
    goals = [each.meets_goal for each in measurements if each.row.goal]
    lines.append(f"Goals met: {sum(goals)} of {len(goals)}")
    lines.append(
        f"Within the result and {MEMORY_PER_THREAD >> 20} MB a thread: "
        f"{sum(bounds)} of {len(bounds)}"
    )
    return lines
