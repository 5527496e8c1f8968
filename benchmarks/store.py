"""Keeps each row's latest measurement under build/, so that groups can be run one by one."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmarks import FILES, THREADS, machine
from benchmarks.measure import Measurement
from benchmarks.row import Row
from benchmarks.timing import Timing


def path() -> Path:
    """Times from another CPU or thread count never mix with these."""
    return FILES / (re.sub(r"\W+", "-", f"{machine.cpu_name()} {THREADS} threads") + ".json")


def _read() -> dict[str, dict[str, Any]]:
    return dict(json.loads(path().read_text())) if path().exists() else {}


def save(measured: Measurement) -> None:
    stored = asdict(measured)
    del stored["row"]
    FILES.mkdir(parents=True, exist_ok=True)
    draft = path().with_suffix(".draft")
    draft.write_text(json.dumps(_read() | {measured.row.name: stored}, indent=1))
    draft.replace(path())


def _measurement(row: Row, stored: dict[str, Any]) -> Measurement:
    stored["einloom"] = Timing(**stored["einloom"])
    stored["peers"] = {name: Timing(**timing) for name, timing in stored["peers"].items()}
    stored["limit"] = stored["limit"] and machine.Limit(**stored["limit"])
    return Measurement(row, **stored)


def load(rows: Sequence[Row]) -> list[Measurement]:
    """Those of the rows that have been measured, with today's floors and goals."""
    stored = _read()
    return [_measurement(row, stored[row.name]) for row in rows if row.name in stored]
