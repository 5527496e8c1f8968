"""The pool and the GIL."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from arrays import assert_same, small

import einloom as el


@pytest.mark.parametrize(
    ("spec", "shapes"),
    [
        ("mk,kn->mn", [(301, 703), (703, 257)]),
        ("mk,nk->mn", [(3, 2051), (1021, 2051)]),
        ("mk,kn->mn", [(5, 100003), (100003, 7)]),
        ("k,kn->n", [(2051,), (2051, 1021)]),
        ("bmk,bkn->bmn", [(11, 67, 131), (11, 131, 59)]),
        ("i,i->", [(1000003,), (1000003,)]),
        ("ij->j", [(5003, 301)]),
    ],
)
def test_same_bits_on_any_number_of_threads(configure, threads, spec, shapes):
    rng = np.random.default_rng(0)
    for shrink in 0, 1:  # specialised, then dynamic
        operands = [rng.standard_normal([n - shrink for n in s], "float32") for s in shapes]
        results = set()
        for count in 1, 2, 7:
            threads(count)
            assert el.get_num_threads() == count
            results.add(el.einsum(spec, *operands).tobytes())
        assert len(results) == 1


@pytest.mark.parametrize(
    ("count", "error"),
    [
        (0, ValueError),
        (-1, ValueError),
        (10**6, ValueError),
        (10**30, ValueError),
        (2.0, TypeError),
    ],
)
def test_bad_thread_count_changes_nothing(threads, count, error):
    threads(3)
    with pytest.raises(error):
        threads(count)
    assert el.get_num_threads() == 3


def test_thread_count_from_the_environment(run_python):
    script = """
        import einloom as el
        try:
            print(el.get_num_threads())
        except ValueError as error:
            print(error)
    """
    assert run_python(script, EINLOOM_NUM_THREADS=5) == "5"
    assert "EINLOOM_NUM_THREADS" in run_python(script, EINLOOM_NUM_THREADS="many")


def lets_other_threads_run(action):
    """With switching turned off, another thread runs only if `action` releases the GIL."""
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        for _ in range(200):
            action()
            if ran:
                return True
        return False
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_gil_is_released_unless_the_kernel_is_tiny(configure):
    tiny, large = small((4, 4), "float64"), small((400, 400))
    el.matmul(tiny, tiny), el.matmul(large, large)
    assert not lets_other_threads_run(lambda: el.matmul(tiny, tiny))
    assert lets_other_threads_run(lambda: el.matmul(large, large))
    assert lets_other_threads_run(lambda: el.compile("func.func @nothing() { return }"))


def test_16_threads_run_parallel_kernels_at_once():
    inputs = [small((200, 200), rng=np.random.default_rng(seed)) for seed in range(48)]
    with ThreadPoolExecutor(16) as pool:
        for a, result in zip(inputs, pool.map(el.matmul, inputs, inputs), strict=True):
            assert_same(result, a @ a)
