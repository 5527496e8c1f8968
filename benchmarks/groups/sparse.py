"""Sparse kernels in float32. Each contestant has the sparse operand in its own form beforehand.

Sparse results are compared through their products with one dense matrix.
"""

import operator
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

import einloom as el
from benchmarks import frameworks, matrices
from benchmarks.matrices import Points
from benchmarks.product import TOLERANCES, Array, f32, f64
from benchmarks.row import Call, Contest, Goal, Row, Work

Source = Callable[[], Any]

MTTKRP_RANK = 32
# A line of the file has about 32 bytes.
ENTRIES_IN_100_MB = 3_200_000


def dense(*shape: int, sign: int = 1) -> Array:
    values = np.random.default_rng(shape).standard_normal(shape, np.float32)
    return frameworks.aligned(sign * values)


def stored_bytes(matrix: Any) -> int:
    return int(matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes)


def fingerprint(result: Any) -> Any:
    return matrices.to_scipy(result).astype(f64) @ dense(result.shape[1], 2)


def with_torch(function: Callable[..., Any], sparse: list[Any], *inputs: Array) -> Call:
    return frameworks.torch_call(partial(function, *map(matrices.to_torch, sparse)), *inputs)


def product(source: Source, *columns: int) -> Contest:
    """SpMV without `columns`, and SpMM with them."""
    a = source()
    x = dense(a.shape[1], *columns)

    def with_jax() -> Call:
        from jax.experimental.sparse import BCSR

        def multiply(data: Any, indices: Any, indptr: Any, x: Any) -> Any:
            parts = data, indices, indptr
            return BCSR(parts, shape=a.shape, indices_sorted=True, unique_indices=True) @ x

        return frameworks.jax_call(multiply, a.data, a.indices, a.indptr, x)

    return Contest(
        einloom=partial(el.matmul, el.sparse.asarray(a), x),
        peers={
            "SciPy": lambda: partial(operator.matmul, a, x),
            "PyTorch": partial(with_torch, operator.matmul, [a], x),
            "JAX": with_jax,
        },
        expected=lambda: a.astype(f64) @ x,
        tolerance=TOLERANCES[f32],
        work=Work(2 * a.nnz * x[0].size, stored_bytes(a) + x.nbytes + a.shape[0] * x[0].nbytes),
    )


def sddmm(source: Source, columns: int = 64) -> Contest:
    a = source()
    p, q = dense(a.shape[0], columns), dense(a.shape[1], columns, sign=-1)
    rows = a.tocoo().row

    def with_numpy() -> Any:
        values = a.data * np.einsum("ek,ek->e", p[rows], q[a.indices])
        return scipy.sparse.csr_array((values, a.indices, a.indptr), a.shape)

    def sampled(a: Any, p: Any, q: Any) -> Any:
        import torch

        result = torch.sparse.sampled_addmm(a, p, q.T, beta=0)
        result.values().mul_(a.values())
        return result

    def with_jax() -> Call:
        def values(data: Any, i: Any, j: Any, p: Any, q: Any) -> Any:
            return data * (p[i] * q[j]).sum(1)

        return frameworks.jax_call(values, a.data, rows, a.indices, p, q)

    def summarise(result: Any) -> Any:
        """JAX gives the values alone."""
        if result.ndim == 1:
            result = scipy.sparse.csr_array((np.asarray(result), a.indices, a.indptr), a.shape)
        return fingerprint(result)

    return Contest(
        einloom=partial(el.einsum, "ij,ik,jk->ij", el.sparse.asarray(a), p, q, out_format="csr"),
        peers={
            "NumPy": lambda: with_numpy,
            "PyTorch": partial(with_torch, sampled, [a], p, q),
            "JAX": with_jax,
        },
        expected=lambda: fingerprint(with_numpy()),
        tolerance=TOLERANCES[f32],
        work=Work(2 * a.nnz * columns, stored_bytes(a) + p.nbytes + q.nbytes),
        bounded_memory=False,
        summarise=summarise,
    )


def of_two(source: Source, ours: Callable[..., Any], theirs: Callable[..., Any]) -> Contest:
    """The second operand has the rows of the first, moved down by one."""
    a = source()
    b = a[np.roll(np.arange(a.shape[0]), 1)]
    return Contest(
        einloom=partial(ours, el.sparse.asarray(a), el.sparse.asarray(b)),
        peers={
            "SciPy": lambda: partial(theirs, a, b),
            "PyTorch": partial(with_torch, theirs, [a, b]),
        },
        expected=lambda: fingerprint(theirs(a.astype(f64), b.astype(f64))),
        tolerance=TOLERANCES[f32],
        bounded_memory=False,
        summarise=fingerprint,
    )


def sparse_sum(source: Source) -> Contest:
    return of_two(source, el.add, operator.add)


def sparse_product(source: Source) -> Contest:
    return of_two(source, partial(el.einsum, "ij,jk->ik", out_format="csr"), operator.matmul)


def mttkrp(source: Callable[[], Points]) -> Contest:
    """No peer has it, so each gathers the rows of both factors and sums them by segments."""
    indices, shape = source()
    i, j, k = indices.astype(np.int32)
    values = dense(len(i))
    b, c = dense(shape[1], MTTKRP_RANK), dense(shape[2], MTTKRP_RANK, sign=-1)
    segments = scipy.sparse.csr_array((values, (i, np.arange(len(i)))), (shape[0], len(i)))
    tensor = el.sparse.from_coo(indices.T, values, shape, format="csf")

    def by_index(i: Any, j: Any, k: Any, values: Any, b: Any, c: Any) -> Any:
        terms = b.index_select(0, j) * c.index_select(0, k) * values[:, None]
        return b.new_zeros(shape[0], MTTKRP_RANK).index_add_(0, i, terms)

    def by_segment(segments: Any, j: Any, k: Any, b: Any, c: Any) -> Any:
        return segments @ b.index_select(0, j).mul_(c.index_select(0, k))

    def with_jax(i: Any, j: Any, k: Any, values: Any, b: Any, c: Any) -> Any:
        import jax

        terms = b[j] * c[k] * values[:, None]
        return jax.ops.segment_sum(terms, i, shape[0], indices_are_sorted=True)

    return Contest(
        einloom=partial(el.einsum, "ijk,jr,kr->ir", tensor, b, c),
        peers={
            "SciPy": lambda: lambda: segments @ (b.take(j, 0) * c.take(k, 0)),
            "PyTorch": partial(with_torch, by_segment, [segments], j, k, b, c),
            "PyTorch compiled": partial(
                frameworks.torch_call, by_index, *indices, values, b, c, compiled=True
            ),
            "JAX": partial(frameworks.jax_call, with_jax, i, j, k, values, b, c),
        },
        expected=lambda: segments.astype(f64) @ (b[j] * c[k]),
        tolerance=TOLERANCES[f32],
        work=Work(3 * len(i) * MTTKRP_RANK),
    )


def reading() -> Contest:
    """The file lists its entries by columns, as most do, and is in the page cache."""
    folder = tempfile.TemporaryDirectory()
    matrix = matrices.skewed(300_000, ENTRIES_IN_100_MB).astype(f64) / 3

    def path() -> Path:
        return Path(folder.name, "matrix.mtx")  # which keeps the folder

    scipy.io.mmwrite(path(), matrix.tocsc())
    return Contest(
        einloom=lambda: el.sparse.read(path(), format="csr"),
        peers={"SciPy": lambda: lambda: scipy.io.mmread(path()).tocsr()},
        expected=lambda: fingerprint(matrix),
        tolerance=TOLERANCES[f64],
        bounded_memory=False,
        summarise=fingerprint,
    )


REAL = matrices.real_matrices()
MATRICES = REAL | {"skewed 2M": partial(matrices.skewed, 100_000, 2_000_000)}
# The square of the larger one would have 40M entries.
FACTORS = REAL | {"skewed 500k": partial(matrices.skewed, 100_000, 500_000)}
TENSORS = matrices.real_tensors() | {
    "skewed 1M": partial(matrices.skewed_points, (5_000, 10_000, 30_000), 1_000_000)
}

ROWS = [
    *(
        Row(f"SpMV {name}", partial(product, each), 1.0, Goal(1.5))
        for name, each in MATRICES.items()
    ),
    *(
        Row(f"SpMM {name} x {columns}", partial(product, each, columns), None, Goal(4), "SpMM", 1.5)
        for name, each in MATRICES.items()
        for columns in (16, 64, 256)
    ),
    *(Row(f"SDDMM {name}", partial(sddmm, each), 2, Goal(4)) for name, each in MATRICES.items()),
    *(
        Row(f"sparse + sparse {name}", partial(sparse_sum, x), 0.9, Goal(2))
        for name, x in MATRICES.items()
    ),
    *(
        Row(f"sparse @ sparse {n}", partial(sparse_product, x), 0.9, Goal(2))
        for n, x in FACTORS.items()
    ),
    *(Row(f"MTTKRP {name}", partial(mttkrp, each), 3, Goal(10)) for name, each in TENSORS.items()),
    Row("read a 100 MB .mtx into CSR", reading, 0.9, Goal(1.5)),
]
