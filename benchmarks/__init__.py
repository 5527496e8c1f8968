"""Einloom against its peers. `./dev bench --help` lists the options."""

import os

# These would hold a peer back, and are read when its library loads.
for _setting in (
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
):
    os.environ.pop(_setting, None)

# XLA has no other setting, so every contestant gets this count. `taskset` changes it.
THREADS = len(os.sched_getaffinity(0))
