"""Memory that runs out, sizes that overflow, and tensors of more than 2^31 elements."""

import contextlib
import os
import resource

import numpy as np
import pytest
from hosts import MIB, SQUARE, A, check_all, check_dense, fork, isolated, status_bytes, wait_for

import einloom as el

BEYOND = 2**31 + 2**16  # elements


@contextlib.contextmanager
def address_space(cap):
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (cap, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def room(size):
    return address_space(status_bytes("VmSize") + size)


def ones(*shape, dtype="float32"):
    return np.broadcast_to(np.ones((), dtype), shape)


@isolated
def test_what_does_not_fit_an_address_space_cap_is_a_memory_error():
    n = 40_000
    x, square = ones(n), ones(n, n)
    column = el.sparse.from_coo(np.arange(n)[:, None] * [1, 0], x, (n, n), format="csr")
    row = el.sparse.from_coo(np.arange(n)[:, None] * [0, 1], x, (n, n), format="csr")
    too_large = [
        lambda: el.einsum("i,j->ij", x, x),
        lambda: el.astype(square, "float64"),
        lambda: el.jit(lambda a: el.sum(el.cumulative_sum(a, axis=0)))(square),  # a temporary
        lambda: el.jit(lambda a: a + square)(x),  # a constant
        lambda: el.ir.DenseElementsAttr.get(square, context=el.ir.Context()),
        lambda: el.einsum("ij,jk->ik", column, row, out_format="csr"),
        column.to_dense,
        lambda: el.sparse.from_coo([[0, 0]], x[:1], (2**32, 2), format="csr"),
    ]
    check_all()
    with room(1000 * MIB):
        for action in too_large:
            with pytest.raises(MemoryError):
                action()
        check_all()


@isolated(EINLOOM_NUM_THREADS="16")
def test_a_call_with_no_room_for_its_threads_is_right_or_a_memory_error():
    x = np.tile(A, (4, 4))

    def child(megabytes):
        with room(megabytes * MIB), contextlib.suppress(MemoryError):
            for _ in range(10):
                assert el.matmul(x, x)[-1, -1] == 4 * SQUARE[-1, -1]
        check_dense()

    el.set_num_threads(1)
    el.matmul(x, x), check_dense()
    el.set_num_threads(16)
    for megabytes in 1, 2, 6, 12, 30, 90, 200, 500, 1100, 2100:
        fork(lambda: child(megabytes))()  # noqa: B023


@isolated(EINLOOM_NUM_THREADS="16")
def test_a_cap_that_comes_after_the_pool_was_made():
    x = np.tile(A, (4, 4))
    el.set_num_threads(1)
    el.matmul(x, x)
    el.set_num_threads(16)
    check_dense()  # which has a use for only a few threads
    wait_for(lambda: len(os.listdir("/proc/self/task")) == 16)
    with room(6 * MIB), contextlib.suppress(MemoryError):
        assert el.matmul(x, x)[-1, -1] == 4 * SQUARE[-1, -1]


@isolated
def test_a_compiler_that_runs_out_of_memory_is_a_memory_error():
    type = "tensor<8192x8192xf64>"
    source = f"""func.func @main() -> {type} {{
      %c = arith.constant sparse<[[0, 0]], [1.0]> : {type}
      return %c : {type}
    }}"""
    with address_space(400 * MIB), pytest.raises(MemoryError, match="compiler"):
        el.compile(source)
    check_dense()


@isolated
def test_sizes_whose_product_overflows_are_refused():
    def allocate(*sizes):
        type = f"tensor<{'?x' * len(sizes)}f32>"
        names = [f"%s{i}" for i in range(len(sizes))]
        return el.compile(f"""
            func.func @main({", ".join(f"{name}: index" for name in names)}) -> {type} {{
              %zero = arith.constant 0.0 : f32
              %y = tensor.splat %zero[{", ".join(names)}] : {type}
              return %y : {type}
            }}""")["main"](*sizes)

    def temporary(x):
        return el.sum(el.cumulative_sum(x[:, None] * x[None, :], axis=0))

    outer, scanned = (lambda x: el.einsum("i,j->ij", x, x)), el.jit(temporary)
    sparse = el.sparse.from_coo([[0, 0]], ones(1), (2**32, 2**32), format="coo")
    wrapping = [
        lambda: allocate(2**32, 2**32),  # to 0 elements
        lambda: allocate(2**62 + 1, 4),  # to 4 elements
        lambda: allocate(2**62, 1),  # to 0 bytes
        lambda: allocate(-1, -1),
        lambda: el.zeros((2**32, 2**32)),
        lambda: el.broadcast_to(A[0, :1], (2**40, 2**40)),
        lambda: el.tile(A, (2**31, 2**31)),
        lambda: el.pad(A, 2**62),
        sparse.to_dense,
        *(lambda f=f, n=n: f(ones(n)) for f in (outer, scanned) for n in (2**31, 2**32)),
    ]
    with room(1000 * MIB):
        for _ in "static", "dynamic":
            for index, action in enumerate(wrapping):
                with pytest.raises((MemoryError, ValueError)) as raised:
                    action()
                assert "crashed" not in str(raised.value), (index, raised.value)
            for n in 2, 3:
                outer(ones(n)), scanned(ones(n))


def marked(size):
    """Zeros that take no memory, and three other numbers."""
    x = np.zeros(size, "int8")
    x[[5, 2**31 - 1, -3]] = 1, 2, 7
    return x


@isolated(EINLOOM_NUM_THREADS="2")
def test_a_map_of_more_than_2_to_the_31_elements():
    y = el.jit(lambda x: x + 1)(marked(BEYOND))
    assert y[[0, 5, 2**31 - 1, 2**31, -3, -1]].tolist() == [1, 2, 3, 1, 8, 1]
    assert np.count_nonzero(y) == BEYOND


@isolated(EINLOOM_NUM_THREADS="2")
def test_reading_more_than_2_to_the_31_elements():
    x = marked(BEYOND)
    rows = x.reshape(-1, 2**16)
    assert el.einsum("i->", x, out_dtype="int32") == 10
    assert el.sum(ones(2 * BEYOND, dtype="int8"), dtype=el.int64) == 2 * BEYOND
    assert el.argmax(x) == BEYOND - 3
    assert el.take(x, np.array([5, BEYOND - 3])).tolist() == [1, 7]
    assert el.astype(x[::-1][2 :: 2**31], "int16").tolist() == [7, 0]
    by_row = el.matmul(rows, np.ones(2**16, "int8"), out_dtype="int32")
    assert (by_row[[0, -2, -1]].tolist(), by_row.sum()) == ([1, 2, 7], 10)
    by_column = el.matmul(np.ones((2, len(rows)), "int8"), rows, out_dtype="int32")[1]
    assert (by_column[[5, -1, -3]].tolist(), by_column.sum()) == ([1, 2, 7], 10)
    places = el.sparse.from_coo([[0, BEYOND - 3]], np.int8([3]), (1, BEYOND), format="csr")
    assert el.matmul(places, x).tolist() == [21]
