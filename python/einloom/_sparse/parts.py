"""Takes apart the sparse objects of SciPy, PyTorch and JAX. Their arrays are yet to be checked."""

import math
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._interop import is_instance, sparse_library
from . import formats
from .formats import COMPRESSED, DENSE, Format, Level, Levels
from .values import to_numpy


class Parts(NamedTuple):
    """A caller's own arrays, which may be out of order and hold duplicates."""

    format: Format
    shape: tuple[int, ...]
    arrays: tuple[Any, ...]  # level by level, its positions and then its coordinates
    values: Any  # a vector
    is_padded: bool = False  # as JAX pads: past the last position, or with an index at its limit


def parts_of(x: Any, role: str = "the operand") -> Parts | None:
    """None unless `x` is sparse."""
    match sparse_library(x):
        case "einloom":
            return Parts(x._pattern.format, x.shape, x._pattern.arrays, x.values)
        case "scipy":
            return _of_scipy(x)
        case "torch":
            return _of_torch(x, role)
        case "jax":
            return _of_jax(x)
    return None


def _parts(levels: Levels, shape: Sequence[int], arrays: Sequence[Any], values: Any) -> Parts:
    is_wide = max(array.dtype.itemsize for array in arrays) > 4 or max(shape) >= 2**31
    flat = values if values.ndim == 1 else values.reshape(-1)
    return Parts(Format(levels, 64 if is_wide else 32), tuple(shape), tuple(arrays), flat)


def _coo(shape: Sequence[int], coordinates: Sequence[Any], values: Any) -> Parts:
    count = len(coordinates[0])
    is_wide = coordinates[0].dtype.itemsize > 4 or count >= 2**31
    positions = np.array([0, count], np.int64 if is_wide else np.int32)
    return _parts(formats.coo_levels(len(shape)), shape, (positions, *coordinates), values)


def _of_scipy(x: Any) -> Parts:
    if x.format == "coo":
        return _coo(x.shape, x.coords, x.data)
    if x.format not in ("csr", "csc", "bsr"):
        x = x.tocsr()
    indices, data = x.indices, x.data
    if len(x.indptr) and 0 <= (count := x.indptr[-1]) < max(len(indices), len(data)):
        indices, data = indices[:count], data[:count]  # SciPy may keep spare room
    levels = formats.matrix_levels(int(x.format == "csc"), getattr(x, "blocksize", (1, 1)))
    return _parts(
        levels if x.ndim == 2 else (Level(COMPRESSED, 0),), x.shape, (x.indptr, indices), data
    )


def _of_torch(x: Any, role: str) -> Parts:
    layout = str(x.layout).removeprefix("torch.sparse_")
    if x.ndim == 0:
        raise ValueError(f"{role} has no dimensions, but a sparse tensor needs at least one")
    if layout == "coo":
        return _of_torch_coo(x, role)
    major = int(layout.endswith("c"))
    positions, coordinates = (
        to_numpy(array, role)
        for array in (
            (x.ccol_indices(), x.row_indices()) if major else (x.crow_indices(), x.col_indices())
        )
    )
    values, batch = x.values(), positions.ndim - 1
    block = values.shape[batch + 1 : batch + 3] if layout.startswith("b") else (1, 1)
    matrix = formats.matrix_levels(major, block)
    levels = (
        *(Level(DENSE, each) for each in range(batch)),
        *(level._replace(dimension=level.dimension + batch) for level in matrix),
        *(Level(DENSE, each) for each in range(batch + 2, x.ndim)),
    )
    if batch:
        positions = _joined(positions, coordinates.shape[-1], role)
    return _parts(levels, x.shape, (positions, coordinates.reshape(-1)), values)


def _joined(positions: np.ndarray[Any, Any], count: int, role: str) -> np.ndarray[Any, Any]:
    """The positions of a batch of matrices with `count` entries each, as those of one tensor."""
    rows = positions.reshape(-1, positions.shape[-1])
    if rows[:, 0].any() or (rows[:, -1] != count).any():
        raise ValueError(f"{role} has a matrix whose positions do not run from 0 to {count}")
    starts = np.arange(len(rows) + 1) * count
    joined = np.append(rows[:, :-1] + starts[:-1, None], starts[-1])
    return joined.astype(rows.dtype) if starts[-1] < 2**31 else joined


def _of_torch_coo(x: Any, role: str) -> Parts:
    if x.requires_grad:
        x = x.coalesce()  # the values of any other have no gradient
    indices = to_numpy(x._indices(), role)
    values = x.values() if x.requires_grad else x._values()
    if inner := x.shape[len(indices) :]:
        # Each entry is a dense block, whose elements become entries.
        within = np.indices(inner).reshape(len(inner), math.prod(inner))
        spread = np.repeat(indices, within.shape[1], axis=1)
        indices = np.concatenate([spread, np.tile(within, indices.shape[1])])
    return _coo(x.shape, list(indices), values)


def _of_jax(x: Any) -> Parts:
    jax, kinds = sys.modules["jax"], sys.modules["jax.experimental.sparse"]

    def concrete(array: Any) -> Any:
        return array if is_instance(array, "jax.core", "Tracer") else np.asarray(array)

    if getattr(x, "n_batch", 0) or getattr(x, "n_dense", 0):
        with jax.ensure_compile_time_eval():
            x = x.to_bcoo() if isinstance(x, kinds.BCSR) else x
            x = x.update_layout(n_batch=0, n_dense=0)
    if isinstance(x, kinds.BCOO):
        indices = concrete(x.indices)
        parts = _coo(x.shape, [indices[:, each] for each in range(x.ndim)], x.data)
    elif isinstance(x, kinds.COO):
        parts = _coo(x.shape, [concrete(x.row), concrete(x.col)], x.data)
    else:
        levels = formats.matrix_levels(int(isinstance(x, kinds.CSC)))
        parts = _parts(levels, x.shape, [concrete(x.indptr), concrete(x.indices)], x.data)
    return parts._replace(is_padded=True)
