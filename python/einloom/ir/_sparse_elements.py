"""The attribute that lists a tensor's stored entries."""

from __future__ import annotations

import bisect
from typing import Any

import numpy as np

from .. import _mlir
from .._forks import cached_property
from ._attributes import Attribute
from ._context import Context
from ._elements import Array, DenseElementsAttr, _byte_size, _decode, position_of
from ._types import RankedTensorType, ShapedType


class SparseElementsAttr(Attribute):
    """A tensor that is zero except at `indices`, where it has `values`."""

    @staticmethod
    def get(
        sparse_tensor: object, signless: bool = True, context: Context | None = None
    ) -> SparseElementsAttr:
        """Copy a `sparse.Tensor`, or a sparse object of SciPy, PyTorch or JAX."""
        from .._sparse.making import as_tensor

        tensor = as_tensor(sparse_tensor, "sparse_tensor").convert("coo")
        coords, stored = tensor.to_coo()
        indices = DenseElementsAttr.get(coords, context=context)
        values = DenseElementsAttr.get(stored, signless, context=context)
        type = RankedTensorType.get(tensor.shape, values.type.element_type)
        handle = _mlir.sparse_constant(type._handle, indices._handle, values._handle)
        return SparseElementsAttr._wrap(type.context, handle)

    @property
    def type(self) -> ShapedType:
        return ShapedType._wrap(self.context, self._handle.type())

    @property
    def indices(self) -> DenseElementsAttr:
        """A row for each entry, with an index for each axis."""
        return DenseElementsAttr._wrap(self.context, self._parts[0])

    @property
    def values(self) -> DenseElementsAttr:
        return DenseElementsAttr._wrap(self.context, self._parts[1])

    @cached_property
    def _table(self) -> tuple[Array, Array]:
        """The indices, and their row-major order, which parsed text need not have."""
        rows = np.asarray(self.indices).reshape(len(self.values), self.type.rank)
        return rows, np.lexsort(rows.T[::-1]) if rows.size else np.arange(len(rows))

    def __getitem__(self, index: int | tuple[int, ...]) -> Any:
        """The element at a position in row-major order, or at an index for each axis."""
        position, wanted = position_of(index, self.type), list[int]()
        for size in reversed(self.type.shape):
            position, each = divmod(position, size)
            wanted.insert(0, each)
        rows, order = self._table
        found = bisect.bisect_left(order, wanted, key=lambda entry: rows[entry].tolist())
        if found < len(order) and rows[order[found]].tolist() == wanted:
            return self.values[int(order[found])]
        element = self.type.element_type
        return _decode(element, bytes(_byte_size(element)))
