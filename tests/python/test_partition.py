"""Large kernels are cut into enough tasks of one size for 64 threads, on any machine.

The generated code runs under a context that claims that many threads, takes one task at a time,
and weighs each by the part of the result that it writes.
"""

import ctypes
import heapq
import struct
from ctypes import CFUNCTYPE, POINTER, c_int32, c_int64, c_void_p

import numpy as np
import pytest
import scipy.sparse
from arrays import small

import einloom as el

THREADS = 64
LEAST_EFFICIENCY = 0.7

# The types of runtime/abi/abi.h. Each of its structures is a row of 64-bit words.
Task = CFUNCTYPE(c_int32, c_void_p, c_void_p, c_int64, c_int64, c_void_p)
ParallelFor = CFUNCTYPE(c_int32, c_void_p, Task, c_void_p, c_int64, c_int64, c_int64)
Allocate = CFUNCTYPE(c_void_p, c_void_p, c_int64)
Release = CFUNCTYPE(None, c_void_p, c_void_p)
Result = CFUNCTYPE(c_void_p, c_void_p, c_int64, c_void_p)
PatternArray = CFUNCTYPE(c_int32, c_void_p, c_void_p, c_int64, c_int64, POINTER(c_int64))
Entry = CFUNCTYPE(c_int32, c_void_p, c_void_p)

# LOOM_ARRAY_ENDS. A new pattern has none of the arrays from there on.
FIRST_OPTIONAL_ROLE = 5


class Simulation:
    """Runs a function, and adds up the cycles of its loops on one thread and on all."""

    def __init__(self, expected, row_weights):
        self.kept = []
        self.result = self.allocate(expected.nbytes).view("float32").reshape(expected.shape)
        self.result[...] = np.nan
        self.row_weights = row_weights
        self.serial = self.parallel = 0
        self.pattern = []

    def allocate(self, size):
        self.kept.append(space := np.empty(size + 4096, "uint8"))
        return space[-space.ctypes.data % 4096 :][:size]

    def address(self, value):
        if isinstance(value, int):
            return value
        if isinstance(value, list | tuple):
            value = np.array([self.address(word) for word in value], "int64")
        self.kept.append(value)
        if isinstance(value, np.ndarray):
            return value.ctypes.data
        return ctypes.cast(value, c_void_p).value

    def context(self, threads, constants):
        def pattern_array(context, pattern, role, level, array):
            found = self.pattern[role] if role < FIRST_OPTIONAL_ROLE else np.empty(0)
            array[0], array[1], array[2] = self.address(found), len(found), 1
            return 0

        def parallel_for(context, task, closure, count, cost, scratch_bytes):
            scratch = self.address(self.allocate(scratch_bytes))
            if threads == 1:
                return task(inner, closure, 0, count, scratch)
            left = [self.unwritten()]
            for step in range(count):
                task(inner, closure, step, step + 1, scratch)
                left.append(self.unwritten())
            self.schedule(-np.diff(left) if left[-1] < left[0] else np.ones(count), cost)
            return 0

        words = [
            ParallelFor(parallel_for),
            Allocate(lambda context, size: self.address(self.allocate(size))),
            Release(lambda context, memory: None),
            Result(lambda context, index, shape: self.address(self.result)),
            *(0, constants, np.zeros(1, "uint8"), threads, 0, PatternArray(pattern_array), 0),
        ]
        own = self.address(words)
        inner = own if threads == 1 else self.context(1, constants)
        return own

    def unwritten(self):
        if self.row_weights is None:
            return np.count_nonzero(np.isnan(self.result))
        return self.row_weights @ np.isnan(self.result[:, 0])

    def schedule(self, weights, cost):
        """Each task goes to the thread that is free first."""
        busy = [0] * THREADS
        for weight in weights:
            heapq.heapreplace(busy, busy[0] + weight)
        self.serial += cost
        self.parallel += cost * max(busy) / sum(weights)

    def view(self, operand):
        if isinstance(operand, np.ndarray):
            return [operand, operand.shape, 0]
        rows = np.arange(operand.shape[0] + 1, dtype="int32")
        parents = np.repeat(rows[:-1], np.diff(operand.indptr))
        self.pattern = [operand.indptr, operand.indices, parents, rows]
        return [[1, operand.data, operand.nnz], operand.shape, 0]

    def run(self, file, operands, path):
        def section(at):  # as docs/modules.md lays them out
            offset, size = struct.unpack_from("<2Q", file, at)
            return file[offset : offset + size]

        path.write_bytes(section(136))
        constants = self.allocate(len(section(56)))
        constants[:] = np.frombuffer(section(56), "uint8")
        query = ctypes.CDLL(path).loom_query
        query.restype = POINTER(POINTER(c_int64))
        entry = Entry(query()[2][1])
        views = [word for operand in operands for word in self.view(operand)]
        assert entry(self.context(THREADS, constants), self.address(views)) == 0


def product(m, n, k):
    return el.matmul, [small((m, k)), small((k, n))]


def convolution(name, image, filters, result):
    w = small(filters)

    def convolve(x):
        return getattr(el.linalg, name)(x, w, outs=el.zeros(result, dtype=x.dtype))

    return convolve, [small(image)]


def attention():
    def attend(q, k, v):
        return el.einsum("hqk,hkd->hqd", el.softmax(el.einsum("hqd,hkd->hqk", q, k)), v)

    return attend, [small((12, 512, 64))] * 3


def spmm():
    """The lengths of the rows follow a power law, and the longest come first."""
    size, rng = 20_000, np.random.default_rng(0)
    rows = (size * rng.random(400_000) ** 2).astype("int32")
    places = rows, rng.integers(size, size=len(rows), dtype="int32")
    matrix = scipy.sparse.csr_array((np.ones(len(rows), "float32"), places), (size, size))
    return el.matmul, [matrix, small((size, 64))]


CASES = {
    "square product": lambda: product(1024, 1024, 1024),
    "odd product": lambda: product(1001, 1003, 999),
    "wide product": lambda: product(128, 3072, 768),
    "deep product": lambda: product(197, 768, 3072),
    "vector product": lambda: product(1, 4096, 4096),
    "column sums": lambda: (lambda x: el.sum(x, axis=1), [small((100, 200, 1000))]),
    "NCHW convolution": lambda: convolution(
        "conv_2d_nchw_fchw", (1, 128, 58, 58), (128, 128, 3, 3), (1, 128, 56, 56)
    ),
    "NHWC convolution": lambda: convolution(
        "conv_2d_nhwc_hwcf", (1, 58, 58, 128), (3, 3, 128, 128), (1, 56, 56, 128)
    ),
    "attention": attention,
    "SpMM": spmm,
}


@pytest.mark.parametrize("tiles", ["x86-64-v3", "x86-64-v4"])
@pytest.mark.parametrize("name", CASES)
def test_enough_balanced_tasks(name, tiles, configure, tmp_path):
    configure(tiles=tiles)
    function, operands = CASES[name]()
    module = el.compile(el.jit(lambda *xs: function(*xs)).lower(*operands))
    expected = module[next(iter(module))](*operands)
    is_sparse = scipy.sparse.issparse(operands[0])
    simulation = Simulation(expected, np.diff(operands[0].indptr) + 1.0 if is_sparse else None)
    simulation.run(bytes(module._library.image), operands, tmp_path / "code.so")

    np.testing.assert_array_equal(simulation.result, expected)
    assert simulation.serial / simulation.parallel >= LEAST_EFFICIENCY * THREADS
