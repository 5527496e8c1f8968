"""Draws every row's ratio as a bar from 1 on a logarithmic axis, so a loss points the other way."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from benchmarks import THREADS, machine
from benchmarks.measure import Measurement

# Blue and orange stay apart for colour-blind readers.
GOAL_MET, AHEAD, BEHIND = "#1f63a8", "#93bde6", "#e06a10"
INK, GRID = "#24292f", "#e1e4e8"
FLOOR = {"marker": "|", "markersize": 8, "markeredgewidth": 1.3, "color": INK}
GOAL = {"marker": "D", "markersize": 3.6, "markerfacecolor": "white", "color": INK}

WIDTH, LINE_HEIGHT, MARGIN = 9.2, 0.152, 0.95  # inches; a README is about as wide
TICKS = [0.25, 0.5, 1, 2, 4, 8, 16, 32, 64]
STYLE = {
    "font.size": 8,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "text.color": INK,
    # Text stays text, and the same measurements give the same file.
    "svg.fonttype": "none",
    "svg.hashsalt": "einloom",
}

# A group's heading, or one of its rows.
Line = str | Measurement


def _columns(groups: Mapping[str, Sequence[Measurement]]) -> tuple[list[Line], list[Line]]:
    """The longest group has the right column, with any others that even the two out."""
    right: set[str] = set()
    room = sum(map(len, groups.values())) / 2
    for name in sorted(groups, key=lambda name: -len(groups[name])):
        if not right or len(groups[name]) / 2 < room:
            right.add(name)
            room -= len(groups[name])
    columns: tuple[list[Line], list[Line]] = [], []
    for name, group in groups.items():
        columns[name in right].extend([name, *(each for each in group if each.ratio)])
    return columns


def _draw_row(axes: Axes, place: int, measured: Measurement) -> None:
    row, ratio = measured.row, measured.ratio or 1
    colour = BEHIND if round(ratio, 2) < 1 else GOAL_MET if measured.meets_goal else AHEAD
    axes.barh(place, ratio - 1, 0.72, left=1, color=colour)
    for value, style in ((row.floor, FLOOR), (row.goal and row.goal.ratio, GOAL)):
        if value:
            axes.add_line(Line2D([value], [place], **style))  # type: ignore[arg-type]
    edge = axes.get_yaxis_transform()
    axes.text(-0.25, place, row.name, transform=edge, ha="right", va="center")
    ink, weight = (BEHIND, "bold") if colour == BEHIND else (INK, "normal")
    text = f"{ratio:.3g}" if ratio >= 10 else f"{ratio:.2f}"
    axes.text(-0.02, place, text, transform=edge, ha="right", va="center", c=ink, weight=weight)


def _draw_column(axes: Axes, lines: list[Line], height: int, span: tuple[float, float]) -> None:
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick:g}" for tick in TICKS])
    axes.minorticks_off()
    axes.set(xlim=span, ylim=(height - 0.4, -0.6), yticks=[], frame_on=False, axisbelow=True)
    axes.tick_params(length=0, labeltop=True, labelcolor=INK)
    axes.grid(axis="x", color=GRID)
    axes.axvline(1, color=INK, linewidth=0.6)
    for place, line in enumerate(lines):
        if isinstance(line, str):
            edge = axes.get_yaxis_transform()
            axes.text(
                -0.25, place, line.upper(), transform=edge, ha="right", va="center", weight="bold"
            )
        else:
            _draw_row(axes, place, line)


def draw(groups: Mapping[str, Sequence[Measurement]], path: Path) -> None:
    """The background is white and opaque, so it reads the same on a dark page."""
    columns = _columns(groups)
    lines = max(map(len, columns))
    ratios = [each.ratio for group in groups.values() for each in group if each.ratio]
    span = min(0.45, 0.9 * min(ratios)), max(11, 1.1 * max(ratios))
    height = lines * LINE_HEIGHT + MARGIN
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure((WIDTH, height), facecolor="white")
        for left, column in zip((0.305, 0.8), columns, strict=True):
            axes = figure.add_axes((left, 0.22 / height, 0.19, lines * LINE_HEIGHT / height))
            _draw_column(axes, column, lines, span)
        title = f"The fastest peer's time over Einloom's ({machine.cpu_name()}, {THREADS} threads)"
        figure.suptitle(title, y=1 - 0.08 / height, size=10, weight="bold")
        keys = [
            Patch(color=GOAL_MET, label="ahead, goal met"),
            Patch(color=AHEAD, label="ahead"),
            Patch(color=BEHIND, label="behind"),
            Line2D([], [], linestyle="", label="floor", **FLOOR),  # type: ignore[arg-type]
            Line2D([], [], linestyle="", label="goal, where it is a ratio", **GOAL),  # type: ignore[arg-type]
        ]
        anchor = 0.5, 1 - 0.24 / height
        figure.legend(
            handles=keys, loc="upper center", bbox_to_anchor=anchor, ncols=5, frameon=False
        )
        figure.savefig(
            path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None
        )
