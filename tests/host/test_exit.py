"""The interpreter exits with live results, and with other threads inside Einloom."""

import atexit
import builtins
import ctypes
import itertools
import os
import threading
import time

import numpy as np
import pytest
from hosts import (
    A,
    check_adder,
    check_all,
    check_dense,
    check_sparse,
    check_traced,
    isolated,
    wait_for,
)

import einloom as el
from einloom import _operations


@isolated
def test_exit_with_live_results():
    class Late:
        def __del__(self, check=check_dense, exit=os._exit):
            try:
                check()
            except AssertionError:
                exit(1)

    check_all()
    context = el.ir.Context()
    cycle = [
        el.matmul(A, A),
        el.matmul(el.from_dlpack(A), el.from_dlpack(A)),
        el.from_dlpack(A).__dlpack__(),
        el.sparse.from_coo([[0, 1]], A[0, :1], (2, 2)),
        el.ir.DenseResourceElementsAttr.get(A, context=context),
        el.jit(lambda x: x + A).lower(A),
        Late(),
    ]
    cycle.append(cycle)
    builtins.survivors = cycle
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(el.matmul(A, A)))
    atexit.register(check_all)


@isolated
def test_a_call_from_a_thread_that_is_already_ending():
    """A key's destructor runs after those of C++'s thread-locals, as exit handlers do."""
    libc, key, calls = ctypes.CDLL(None), ctypes.c_uint(), []
    destructor = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: calls.append(warm_calls()))
    libc.pthread_key_create(ctypes.byref(key), destructor)

    def warm_calls():
        check_dense(), check_sparse()

    def work():
        warm_calls()
        libc.pthread_setspecific(key, ctypes.c_void_p(1))

    threading.Thread(target=work).start()
    wait_for(lambda: calls)


def resolve(_):
    _operations.forget()
    check_dense()


class Producer:
    """An operand whose Python code runs in the middle of a call."""

    def __dlpack__(self, **options):
        time.sleep(1e-4)
        return A.__dlpack__(**options)

    def __dlpack_device__(self):
        return A.__dlpack_device__()


ACTIVITIES = {
    "running": lambda _: (check_dense(), check_sparse()),
    "compiling": check_adder,
    "resolving": resolve,
    "tracing": lambda _: el.jit(lambda x: (time.sleep(1e-3), x + A)[1])(A),
    "loading": lambda _: (check_traced(), check_adder(0)),
    "reading": lambda _: (el.astype(Producer(), "int8"), el.from_dlpack(Producer())),
    "dropping": lambda _: np.from_dlpack(el.from_dlpack(A.copy())),
}


class Lingering:
    """Keeps the interpreter finalising for long enough that the threads notice."""

    def __del__(self, sleep=time.sleep):
        sleep(0.2)


@pytest.mark.parametrize("activity", ACTIVITIES)
@isolated
def test_exit_while_daemon_threads_are_busy(activity):
    started = threading.Barrier(5)

    def work():
        for i in itertools.count():
            ACTIVITIES[activity](i)
            if i == 0:
                started.wait()

    for _ in range(started.parties - 1):
        threading.Thread(target=work, daemon=True).start()
    started.wait()
    time.sleep(0.02)
    builtins.lingering = Lingering()
