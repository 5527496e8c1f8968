"""What the machine is, what it can do at best, and what the process takes of it."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from benchmarks import THREADS
from benchmarks.row import Work

# The loop of limits.cpp that has a row's instructions, and the row's lanes for each of the loop's.
ARITHMETIC = {
    "f32 FMA": ("fma", 1),
    "f64 FMA": ("fma", 0.5),
    "add and min": ("min-plus", 1),
    "subtract, abs and add": ("distance", 1),
    "int8 dots": ("int8", 1),
    "bf16 dots": ("bfloat16", 1),
}


def _field(file: str, name: str) -> str:
    found = re.search(rf"^{name}\s*:\s*(.*)$", Path(file).read_text(), re.MULTILINE)
    return found[1] if found else ""


def cpu_name() -> str:
    return _field("/proc/cpuinfo", "model name") or "an unnamed CPU"


def cpu_flags() -> set[str]:
    return set(_field("/proc/cpuinfo", "flags").split())


def has_fast_bfloat16_dots() -> bool:
    """Only AMD's are faster than FMA, and only AMD has SSE4a."""
    return {"avx512_bf16", "sse4a"} <= cpu_flags()


def reset_peak_memory() -> None:
    Path("/proc/self/clear_refs").write_text("5")


def peak_memory() -> int:
    return int(_field("/proc/self/status", "VmHWM").removesuffix("kB")) * 1024


@dataclass(frozen=True)
class Limit:
    seconds: float
    rate: str  # with what it is the rate of


def rate(*arguments: object, threads: int = THREADS) -> float:
    """The best that limits.cpp sees, in operations or bytes a second."""
    command = ["einloom-limits", str(threads), *map(str, arguments)]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def limit(work: Work) -> Limit | None:
    """The time that arithmetic or memory needs, whichever is longer."""
    limits = []
    if work.operations and work.arithmetic:
        loop, lanes = ARITHMETIC[work.arithmetic]
        peak = lanes * rate(loop)
        limits.append(Limit(work.operations / peak, f"{peak / 1e9:.0f} GFLOP/s, {work.arithmetic}"))
    if size := work.streamed_bytes:
        # At the row's own size, since a part of it may stay in the caches.
        peak = rate("read", size)
        limits.append(Limit(size / peak, f"{peak / 1e9:.0f} GB/s, reading {size / 1e6:.3g} MB"))
    return max(limits, key=lambda limit: limit.seconds, default=None)
