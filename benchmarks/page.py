"""Writes the table of docs/performance.md, and has its chart drawn."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from benchmarks import THREADS, chart, machine, report
from benchmarks.measure import Measurement
from benchmarks.timing import Timing

BEGIN, END = "<!-- begin table -->\n", "<!-- end table -->\n"
TITLES = [
    "Row",
    "Einloom",
    "Fastest peer",
    "Its time",
    "Ratio",
    "Floor",
    "Goal",
    "Share of the limit",
]
PEERS = {
    "NumPy": "numpy",
    "SciPy": "scipy",
    "PyTorch": "torch",
    "JAX": "jax",
    "ONNX Runtime": "onnxruntime",
}


def _time(timing: Timing) -> str:
    seconds = report.seconds(timing.seconds).replace("us", "µs")
    return f"{seconds} ({timing.spread:.0%})" if timing.rounds > 1 else seconds


def _line(*cells: str) -> str:
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells)


def _row(measured: Measurement) -> str:
    row, fastest = measured.row, next(iter(measured.peers.items()), None)
    return _line(
        row.name,
        _time(measured.einloom),
        *((fastest[0], _time(fastest[1])) if fastest else ("", "")),
        f"{measured.ratio:.2f}" if measured.ratio else "",
        f"{row.floor} {'' if measured.meets_floor else 'missed'}".strip() if row.floor else "",
        f"{row.goal} {'**met**' if measured.meets_goal else ''}".strip() if row.goal else "",
        report.share(measured),
    )


def table(groups: Mapping[str, Sequence[Measurement]]) -> str:
    everything = [measured for group in groups.values() for measured in group]
    peers = ", ".join(f"{name} {version(key).partition('+')[0]}" for name, key in PEERS.items())
    lines = [f"Measured on {THREADS} threads ({machine.cpu_name()}) against {peers}.", ""]
    lines += [_line(*TITLES), "|---" * len(TITLES) + "|"]
    for name, group in groups.items():
        lines += [_line(f"**{name}**", *[""] * (len(TITLES) - 1)), *map(_row, group)]
    notes = [f"{each.row.name}, {note}" for each in everything if (note := report.note(each))]
    lines += ["", *(f"- {text}." for text in [*report.summary(everything), *notes])]
    return "\n".join(lines) + "\n"


def write(groups: Mapping[str, Sequence[Measurement]], page: Path) -> None:
    before, begin, rest = page.read_text().partition(BEGIN)
    _, end, after = rest.partition(END)
    if not (begin and end):
        raise ValueError(f"{page} needs the lines {BEGIN.strip()} and {END.strip()}")
    chart.draw(groups, page.with_suffix(".svg"))
    page.write_text(f"{before}{BEGIN}\n{table(groups)}\n{END}{after}")
