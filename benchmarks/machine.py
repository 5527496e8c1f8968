"""What the machine is, what it can do at best, and what the process takes of it."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from benchmarks import THREADS
from benchmarks.row import Work


def _field(file: str, name: str) -> str:
    found = re.search(rf"^{name}\s*:\s*(.*)$", Path(file).read_text(), re.MULTILINE)
    return found[1] if found else ""


def cpu_name() -> str:
    return _field("/proc/cpuinfo", "model name") or "an unnamed CPU"


def cpu_flags() -> set[str]:
    return set(_field("/proc/cpuinfo", "flags").split())


def reset_peak_memory() -> None:
    Path("/proc/self/clear_refs").write_text("5")


def peak_memory() -> int:
    return int(_field("/proc/self/status", "VmHWM").removesuffix("kB")) * 1024


@dataclass(frozen=True)
class Limit:
    seconds: float
    rate: str


def _rate(*arguments: object) -> float:
    command = ["einloom-limits", str(THREADS), *map(str, arguments)]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def limit(work: Work) -> Limit | None:
    """The time that arithmetic or memory needs, whichever is longer."""
    limits = []
    if work.float32_operations:
        rate = _rate("fma")
        limits.append(Limit(work.float32_operations / rate, f"{rate / 1e9:.0f} GFLOP/s"))
    if work.streamed_bytes:
        # At the row's own size, since a part of it may stay in the caches.
        rate = _rate("read", work.streamed_bytes)
        limits.append(Limit(work.streamed_bytes / rate, f"{rate / 1e9:.0f} GB/s"))
    return max(limits, key=lambda limit: limit.seconds, default=None)
