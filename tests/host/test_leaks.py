"""Memory, mappings, descriptors and threads stay flat, however long the host runs."""

import contextlib
import ctypes
import gc
import os
import sys
import threading
from pathlib import Path

import numpy as np
from hosts import (
    MIB,
    SWEEP,
    A,
    check_adder,
    check_dense,
    descriptors,
    isolated,
    status_bytes,
)

import einloom as el


class Heap(ctypes.Structure):
    """What `mallinfo2` gives."""

    _fields_ = (("", ctypes.c_size_t * 7), ("in_use", ctypes.c_size_t), ("", ctypes.c_size_t * 2))


# `mallinfo2` counts the freed blocks in a thread's cache as in use, which is up to 240 KB.
EXACT_HEAP = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}


def holdings():
    gc.collect()
    heap = ctypes.CFUNCTYPE(Heap)(("mallinfo2", ctypes.CDLL(None)))()
    return {
        "heap": heap.in_use,
        "objects": sys.getallocatedblocks(),
        "resident": status_bytes("VmRSS"),
        "mappings": Path("/proc/self/maps").read_text().count("\n"),
        "descriptors": descriptors(),
        "threads": len(os.listdir("/proc/self/task")),
    }


# Bounded tables are still filling, but one object or mapping lost with each kernel would show.
SLACK = {"heap": MIB // 16, "objects": 700, "resident": 8 * MIB, "mappings": 8}


def assert_flat(action, warm_up, count, **slack):
    for i in range(warm_up):
        action(i)
    before = holdings()
    for i in range(warm_up, warm_up + count):
        action(i)
    growth = {name: now - before[name] for name, now in holdings().items()}
    assert all(growth[name] <= (SLACK | slack).get(name, 0) for name in growth), growth


@isolated(EINLOOM_NUM_THREADS="1", **EXACT_HEAP)
def test_a_million_calls():
    x, out = A[:4, :4].copy(), np.empty((4, 4), "float32")
    tensor, traced = el.from_dlpack(x), el.jit(lambda a, b: (a * b, a + 1))
    sparse = el.sparse.from_coo([[0, 1], [2, 3]], x[0, :2], (4, 4), format="csr")

    def calls(_):
        for _ in range(200):
            el.matmul(x, x), el.einsum("ij,jk->ik", x, x.T, out=out), el.astype(tensor, "int8")
            traced(x, 2.5), el.matmul(sparse, x)
        el.add(sparse, sparse), np.from_dlpack(el.from_dlpack(x)), sparse.convert("csc")
        with contextlib.suppress(ValueError):
            el.matmul(x, A)
        with contextlib.suppress(IndexError):
            el.take(x, np.array([9]), axis=0)

    assert_flat(calls, 100, 1000)


@isolated(EINLOOM_NUM_THREADS="1", **EXACT_HEAP)
def test_a_thousand_kernels_made_and_dropped():
    """Each is traced or read, loaded and unloaded. Most come from the disk cache."""
    programs = min(50 * SWEEP, 1100)

    def make(i):
        number = i % programs
        if number % 2:
            return check_adder(number)
        weights = A[:20, :20] + number
        assert (el.jit(lambda x: x + weights)(weights) == 2 * weights).all()

    assert_flat(make, 20, 1000)
    assert el.cache_info().compiles >= 50 and sum(el.cache_info()) == 1020


@isolated
def test_threads_that_come_and_go():
    def visit(_):
        thread = threading.Thread(target=check_dense)
        thread.start(), thread.join()

    el.set_num_threads(1)
    assert_flat(visit, 20, 500, threads=1)  # The last may not have left the system's list.
