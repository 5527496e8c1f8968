"""Many threads, or many processes, from a cold start."""

import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from hosts import (
    SQUARE,
    SWEEP,
    A,
    check_adder,
    check_dense,
    check_gradient,
    check_sparse,
    check_traced,
    entries,
    fork,
    isolated,
)

import einloom as el


def at_once(actions):
    barrier = threading.Barrier(len(actions))
    with ThreadPoolExecutor(len(actions)) as pool:
        list(pool.map(lambda action: (barrier.wait(), action()), actions))


def check_quantized():
    assert np.allclose(el.dequantize(el.quantize(A, bits=8, group_size=32)), A, atol=0.02)


def check_ir():
    with el.ir.Context():
        assert list(el.ir.DenseElementsAttr.get(np.arange(3))) == [0, 1, 2]


def check_eager():
    assert (el.sum(A, axis=0) == A.sum(0)).all()


@isolated
def test_16_threads_import_compile_and_call_at_once():
    checks = [check_dense, check_traced, check_sparse, check_gradient, check_quantized, check_ir]
    checks += [check_eager, lambda: check_adder(threading.get_native_id() % 4)]
    sys.setswitchinterval(1e-5)
    for seed in range(4 * SWEEP):
        random.Random(seed).shuffle(checks)
        fork(lambda: at_once(2 * checks))()


@isolated
def test_16_threads_share_a_function_whose_sizes_vary():
    function = el.jit(lambda x, y: x @ y + 1)

    def call():
        for rows in random.sample(range(40), 40):
            assert (function(A[:rows], A) == SQUARE[:rows] + 1).all()

    sys.setswitchinterval(1e-5)
    at_once([call] * 16)
    assert el.cache_info().compiles <= 5


@isolated
def test_eight_processes_share_an_empty_cache():
    for join in [fork(check_dense) for _ in range(8)]:
        join()
    assert len(entries()) == 1
    check_dense()
    assert el.cache_info() == (0, 1)
