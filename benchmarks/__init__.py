"""Einloom against its peers. `./dev bench --help` lists the options."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Measurements, and models in the forms that peers need.
FILES = ROOT / "build" / "benchmarks"

# These would hold a peer back, and are read when its library loads.
for _setting in (
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
):
    os.environ.pop(_setting, None)

# OpenBLAS's idle workers spin for 2^24 cycles, some 6 ms, and not the usual 0.1 s. They still
# spin from one call to the next, but the next contestant need not wait so long for them.
os.environ["OPENBLAS_THREAD_TIMEOUT"] = "24"

# XLA has no other setting, so every contestant gets this count. `taskset` changes it.
THREADS = len(os.sched_getaffinity(0))
