"""The quick way to the arrays of SciPy's and PyTorch's usual sparse objects. See borrowed.h."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from .formats import Levels, coo_levels, matrix_levels

# The levels, the shape, the values, and then the arrays, without the first level's positions.
Split = tuple[Levels, Sequence[int], Any, Sequence[Any]]

# For each sparse class met so far, how the extension can take it apart.
SPLITTERS: dict[type, Callable[[Any], Split | None]] = {}

_BY_ROWS, _BY_COLUMNS = matrix_levels(0), matrix_levels(1)


def offer(x: Any, library: str) -> None:
    """Spare later calls with objects of this class the general way."""
    if library == "scipy" and x.format in _OF_SCIPY:
        SPLITTERS[type(x)] = _OF_SCIPY[x.format]
    elif library == "torch":
        SPLITTERS[sys.modules["torch"].Tensor] = _of_torch


def _of_csr(x: Any) -> Split:
    return _BY_ROWS, x.shape, x.data, (x.indptr, x.indices)


def _of_csc(x: Any) -> Split:
    return _BY_COLUMNS, x.shape, x.data, (x.indptr, x.indices)


def _of_bsr(x: Any) -> Split:
    return matrix_levels(0, x.blocksize), x.shape, x.data.reshape(-1), (x.indptr, x.indices)


def _of_coo(x: Any) -> Split:
    shape = x.shape
    return coo_levels(len(shape)), shape, x.data, tuple(x.coords)


_OF_SCIPY = {"csr": _of_csr, "csc": _of_csc, "bsr": _of_bsr, "coo": _of_coo}


def _of_torch(x: Any) -> Split | None:
    torch, layout = sys.modules["torch"], x.layout
    if layout is torch.strided or x.requires_grad or not (shape := x.shape):
        return None
    if layout is torch.sparse_coo:
        return coo_levels(len(shape)), shape, x._values(), x._indices().unbind()
    if layout is torch.sparse_csr:
        return _BY_ROWS, shape, x.values(), (x.crow_indices(), x.col_indices())
    if layout is torch.sparse_csc:
        return _BY_COLUMNS, shape, x.values(), (x.ccol_indices(), x.row_indices())
    if layout not in (torch.sparse_bsr, torch.sparse_bsc) or len(shape) != 2:
        return None
    blocks, major = x.values(), int(layout is torch.sparse_bsc)
    arrays = (x.ccol_indices(), x.row_indices()) if major else (x.crow_indices(), x.col_indices())
    return matrix_levels(major, blocks.shape[1:]), shape, blocks.reshape(-1), arrays
