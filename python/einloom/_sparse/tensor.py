"""`einloom.sparse.Tensor`."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

import einloom

from .. import _core
from .._dtypes import DType, as_dtype
from .._interop import detour_of
from .._operators import Operators
from . import formats
from .pattern import Pattern
from .values import as_values, made_with


class Tensor(Operators):
    """A pattern, which is sorted, checked and never changes, and a value for each of its entries.

    `read`, `from_coo` and `asarray` make one. The operators are Einloom's functions, so `*` is
    elementwise and `@` gives a dense result.
    """

    __module__ = "einloom.sparse"

    # The extension reads and sets these two.
    _pattern: Pattern
    _values: Any

    def __init__(self, *unused: object, **options: object) -> None:
        raise TypeError("make a sparse.Tensor with sparse.read, sparse.from_coo or sparse.asarray")

    @staticmethod
    def _of(pattern: Pattern, values: Any) -> Tensor:
        """Checks nothing, since a pytree's leaves may be anything."""
        self = object.__new__(Tensor)
        self._pattern = pattern
        self._values = values
        return self

    @property
    def shape(self) -> tuple[int, ...]:
        return self._pattern.shape

    @property
    def ndim(self) -> int:
        return len(self._pattern.shape)

    @property
    def dtype(self) -> DType:
        return as_dtype(self._values.dtype)

    @property
    def nnz(self) -> int:
        """The number of stored entries, zero or not."""
        return self._pattern.nnz

    @property
    def format(self) -> Any:
        return formats.spelling_of(self._pattern.format)

    @property
    def values(self) -> Any:
        """A vector with the value of each entry, in the order of the format."""
        return self._values

    @property
    def T(self) -> Tensor:
        """The axes in reverse order, with the same values: that of CSR is CSC."""
        return Tensor._of(self._pattern.transposed, self._values)

    def with_values(self, values: Any, /) -> Tensor:
        """The same pattern with other values, of any type and framework. They are not copied."""
        if not hasattr(values, "requires_grad"):  # which keeps this simple enough for Dynamo
            values = as_values(values, "with_values: values")
        if len(values.shape) != 1 or values.shape[0] != self._pattern.nnz:
            raise ValueError(
                f"with_values: values has the shape {tuple(values.shape)}, "
                f"but there are {self._pattern.nnz} entries, which need one each"
            )
        return Tensor._of(self._pattern, values)

    def convert(self, format: Any) -> Tensor:
        """The same entries in another format. Its dense levels and blocks add zeros."""
        wanted = formats.parse(format, self.shape, "convert: format")
        own = self._pattern.format
        if wanted.levels == own.levels and wanted.index_bits in (0, own.index_bits):
            return self
        make = functools.partial(_core.sparse_convert, self._pattern.handle, wanted)
        handle, values = made_with(make, self._values, "convert: values")
        return Tensor._of(Pattern(handle), values)

    def to_coo(self) -> tuple[np.ndarray[Any, Any], Any]:
        """Each entry's indices, in a NumPy array of shape `(nnz, ndim)`, and `values`."""
        return self._pattern.handle.to_coo(), self._values

    def to_dense(self) -> Any:
        """A dense array of the framework of `values`."""
        if detour_of(self._values, "to_dense: values") is not None:
            return _core.einsum("...->...", self, out_dtype=self.dtype)
        return _core.sparse_to_dense(self._pattern.handle, self._values)

    def to_scipy(self) -> Any:
        """A copy, as SciPy's array of the same format if it has that, and else as COO."""
        from . import exports

        return exports.to_scipy(self)

    def to_torch(self) -> Any:
        """PyTorch's sparse tensor of the same layout if it has that, and else of COO."""
        from . import exports

        return exports.to_torch(self)

    def to_jax(self) -> Any:
        """JAX's BCSR for CSR, and else its BCOO."""
        from . import exports

        return exports.to_jax(self)

    def __array__(self, *unused: object, **options: object) -> NoReturn:
        raise TypeError("a sparse tensor does not become dense by itself; call .to_dense()")

    def __repr__(self) -> str:
        dtype = str(getattr(self._values, "dtype", None)).removeprefix("torch.")
        return (
            f"einloom.sparse.Tensor(shape={self.shape}, dtype={dtype}, "
            f"nnz={self.nnz}, format={self.format!r})"
        )

    def __matmul__(self, other: object) -> Any:
        return _core.matmul(self, other)

    def __rmatmul__(self, other: object) -> Any:
        return _core.matmul(other, self)

    def _apply(self, name: str, operands: Sequence[Any]) -> Any:
        return getattr(einloom, name)(*operands)


_core.enable_sparse(Tensor)
