"""Sparse tensors, which are operands of every Einloom function."""

from ._sparse.formats import bsr
from ._sparse.making import asarray, from_coo, read, write
from ._sparse.tensor import Tensor

__all__ = ["Tensor", "asarray", "bsr", "from_coo", "read", "write"]
