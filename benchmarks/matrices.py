"""The sparse inputs of the benchmark, and each peer's form of them.

Real ones are the `.mtx` and `.tns` files in the folder `real` under EINLOOM_TEST_DATA, which by
default is `../shared/data`. Without that folder there are only the generated ones.
"""

import os
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from benchmarks.product import Array

_DATA = Path(os.environ.get("EINLOOM_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))

# The indices of a tensor's entries, as a row for each dimension, and its shape.
Points = tuple[Array, tuple[int, ...]]


def weighted(matrix: Any) -> Any:
    """Canonical CSR with 32-bit indices and random values, since many files have none."""
    matrix = scipy.sparse.csr_array(matrix)
    matrix.sum_duplicates()
    values = np.random.default_rng(0).standard_normal(matrix.nnz, np.float32)
    indices = (array.astype(np.int32) for array in (matrix.indices, matrix.indptr))
    return scipy.sparse.csr_array((values, *indices), matrix.shape)


def skewed_indices(size: int, count: int, rng: np.random.Generator) -> Array:
    """Their frequencies follow a power law, as the degrees of a graph do."""
    weights = rng.pareto(1.5, size) + 1
    return rng.choice(size, count, p=weights / weights.sum())


def skewed(size: int, entries: int, seed: int = 0) -> Any:
    rng = np.random.default_rng(seed)
    places = skewed_indices(size, entries, rng), rng.integers(0, size, entries)
    return weighted(scipy.sparse.coo_array((np.ones(entries), places), (size, size)))


def _read_matrix(path: Path) -> Any:
    return weighted(scipy.io.mmread(path))


def real_matrices() -> dict[str, Callable[[], Any]]:
    return {path.stem: partial(_read_matrix, path) for path in sorted(_DATA.glob("real/*.mtx"))}


def skewed_points(shape: tuple[int, ...], entries: int) -> Points:
    rng = np.random.default_rng(0)
    return np.unique([skewed_indices(size, entries, rng) for size in shape], axis=1), shape


def _read_points(path: Path) -> Points:
    indices = np.unique(np.loadtxt(path).T[:-1].astype(np.int64) - 1, axis=1)
    return indices, tuple((indices.max(axis=1) + 1).tolist())


def real_tensors() -> dict[str, Callable[[], Points]]:
    return {path.stem: partial(_read_points, path) for path in sorted(_DATA.glob("real/*.tns"))}


def to_torch(matrix: Any) -> Any:
    """With 32-bit indices, which MKL takes without a copy."""
    import torch

    warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
    arrays = map(torch.from_numpy, (matrix.indptr, matrix.indices, matrix.data))
    positions, columns, values = arrays
    return torch.sparse_csr_tensor(positions, columns, values, matrix.shape, check_invariants=True)


def to_scipy(result: Any) -> Any:
    """Any contestant's CSR result."""
    if hasattr(result, "crow_indices"):
        arrays = result.values(), result.col_indices(), result.crow_indices()
        return scipy.sparse.csr_array(tuple(map(np.asarray, arrays)), tuple(result.shape))
    if hasattr(result, "to_scipy"):
        return result.to_scipy()
    arrays = result.data, result.indices, result.indptr
    return scipy.sparse.csr_array(tuple(map(np.asarray, arrays)), result.shape)
