"""Children of `fork`, whatever the parent's other threads were doing, and `multiprocessing`."""

import functools
import itertools
import multiprocessing
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hosts import (
    SQUARE,
    SWEEP,
    A,
    adder,
    at_steps,
    check_adder,
    check_all,
    check_dense,
    check_gradient,
    check_sparse,
    check_traced,
    children,
    fork,
    isolated,
    wait_for,
)

import einloom as el
from einloom import _operations


@isolated
def test_fork_after_use_from_any_thread():
    x = np.random.default_rng(0).standard_normal((400, 400), "float32")
    before = el.matmul(x, x)
    check_all()

    def child(generations=2):
        assert (el.matmul(x, x) == before).all()
        check_all()
        check_adder(os.getpid())
        if generations > 1:
            fork(lambda: child(generations - 1))()

    fork(child)()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: fork(child)()).result()
    child(1)


def rectified(x):
    return el.maximum(x @ x, 0)


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
@isolated
def test_multiprocessing(method):
    traced, compiled = el.jit(rectified), el.compile(adder(5))["main"]
    check_dense(), traced(A)
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert (pool.apply(el.matmul, (A, A)) == SQUARE).all()
        assert all((y == np.maximum(SQUARE, 0)).all() for y in pool.map(traced, [A] * 4))
        assert pool.apply(compiled, (np.zeros(4, "int32"),)).tolist() == [5] * 4
    check_dense()


@isolated
def test_fork_while_another_thread_waits_for_the_compiler():
    with ThreadPoolExecutor(1) as pool:
        for number in itertools.count():
            compiling = pool.submit(check_adder, number)
            wait_for(lambda: children() or compiling.done())  # noqa: B023
            if not compiling.done():
                break
        fork(lambda: check_adder(number))()
        compiling.result()


def fork_at_steps(action, is_chosen):
    """Forks while another thread stands at chosen lines of `action`. Each child repeats it."""
    requests, forks = multiprocessing.SimpleQueue(), threading.Semaphore(0)

    def pause(frame):
        if is_chosen(frame):
            requests.put(True)
            forks.acquire(timeout=0.2)  # A fork waits for an import to end.

    def work():
        try:
            with at_steps(pause):
                action()
        finally:
            requests.put(False)

    count = 0
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(work)
        while requests.get():
            fork(action)()
            forks.release()
            count += 1
        done.result()
    assert count > 0


@pytest.mark.parametrize("check", ["check_gradient", "check_sparse"])
@isolated
def test_fork_while_another_thread_imports_a_part(check):
    modules = itertools.count()

    def is_chosen(frame):
        is_first_line = frame.f_code.co_name == "<module>" and frame.f_lineno == 1
        return is_first_line and next(modules) % max(1, 24 // SWEEP) == 0

    fork_at_steps(globals()[check], is_chosen)


@isolated
def test_fork_while_another_thread_holds_a_lock():
    """In each function that is called under a `with` of a lock, or by a descriptor."""

    def action():
        _operations.forget()
        check_dense(), check_traced(), check_sparse(), check_gradient()

    seen = set()

    def is_chosen(frame):
        code = frame.f_code
        place = os.path.basename(code.co_filename)
        locks = (
            place in ("_library.py", "_specialize.py") or frame.f_back.f_code.co_name == "__get__"
        )
        key = (code, frame.f_lineno) if place == "_library.py" or SWEEP > 1 else code
        return (locks or SWEEP > 1) and key not in seen and not seen.add(key)

    action()
    fork_at_steps(action, is_chosen)


@isolated
def test_fork_while_other_threads_load_run_and_allocate():
    el.compile(adder(3)).save("adder.loom")
    zeros, stop = np.zeros(4, "int32"), threading.Event()

    def load():
        assert el.load("adder.loom")["main"](zeros).tolist() == [3] * 4

    def resize():
        el.set_num_threads(2 + el.get_num_threads() % 3)
        assert el.astype(np.broadcast_to(A, (8, *A.shape)), "float64")[-1, -1, -1] == A[-1, -1]

    def repeat(action):
        while not stop.is_set():
            action()

    actions = [load, load, resize, check_dense, check_sparse]

    def each_once():
        for action in actions:
            action()

    each_once()
    sys.setswitchinterval(1e-4)
    with ThreadPoolExecutor(len(actions)) as pool:
        loops = [pool.submit(functools.partial(repeat, action)) for action in actions]
        try:
            for _ in range(40 * SWEEP):
                fork(each_once)()
        finally:
            stop.set()
        for loop in loops:
            loop.result()
