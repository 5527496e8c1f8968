"""Makes sparse tensors from arrays, from files and from the results of kernels."""

import functools
import operator
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._dtypes import as_dtype
from .._interop import detour_of, is_instance, stand_in
from .._plugins import Detour
from . import formats
from .parts import Parts, parts_of
from .pattern import Pattern
from .tensor import Tensor
from .values import as_values, made_with, to_numpy


def _indices(array: Any, role: str) -> _core.Tensor:
    if type(array) is np.ndarray and (tensor := _core.import_array(array, role)) is not None:
        return tensor
    if is_instance(array, "jax.core", "Tracer"):
        raise TypeError(
            f"{role} has indices that JAX is tracing, but a sparse.Tensor needs their values; "
            "make it outside the transform, or pass a BCOO or BCSR as the operand"
        )
    if is_instance(array, "torch", "Tensor"):
        from .. import _torch

        array = _torch.unwrapped(array)
    return stand_in(array, role, writing=False).tensor


def from_parts(parts: Parts, role: str = "the operand", *, borrow: bool = False) -> Tensor:
    """Check the parts and put them in order. `borrow` spares a copy of indices that are."""
    arrays = [_indices(array, role) for array in parts.arrays]
    make = functools.partial(
        _core.sparse_create,
        role,
        parts.shape,
        parts.format,
        arrays,
        borrow=borrow,
        padded=parts.is_padded,
    )
    handle, values = made_with(make, parts.values, role)
    return Tensor._of(Pattern(handle, is_borrowed=borrow), values)


def as_operand(x: object, role: str) -> Tensor | Detour:
    """A framework's sparse object as a tensor for one call, unless that needs its plugin."""
    parts = parts_of(x, role)
    assert parts is not None
    for array in (parts.values, *parts.arrays):
        if (detour := detour_of(array, role)) is not None:
            return detour
    return from_parts(parts, role, borrow=True)


def as_result(handle: _core.Pattern, values: Any, operands: Sequence[Pattern]) -> Tensor:
    """A call's sparse result with a new pattern, given those of its operands."""
    lent = [array for operand in operands if operand.is_borrowed for array in operand.arrays]
    pattern = Pattern(handle)
    # The caller may change its own arrays, and a tensor is never checked again.
    if lent and any(np.may_share_memory(theirs, own) for theirs in lent for own in pattern.arrays):
        pattern = Pattern.assemble(pattern.format, pattern.shape, pattern.arrays)
    return Tensor._of(pattern, values)


def as_tensor(x: object, role: str) -> Tensor:
    if isinstance(x, Tensor):
        return x
    if (parts := parts_of(x, role)) is None:
        raise TypeError(
            f"{role} is of type {type(x).__name__}, but a sparse object of SciPy, PyTorch or JAX "
            "was expected; for a dense array use from_coo(np.argwhere(x), x[x != 0], x.shape)"
        )
    return from_parts(parts, role)


def asarray(x: object, /) -> Tensor:
    """A sparse object of SciPy, PyTorch or JAX as a tensor that calls need not check.

    Its indices are copied. Its values are shared, unless they have to be sorted or added.
    """
    return as_tensor(x, "asarray: x")


def from_coo(coords: Any, values: Any, shape: Sequence[int], format: Any = None) -> Tensor:
    """The tensor with `values[n]` at `coords[n]`, which count from 0. Duplicates add.

    By default a matrix is "csr", and a tensor of another rank is "coo".
    """
    sizes = _as_shape(shape)
    default = "csr" if len(sizes) == 2 else "coo"
    wanted = formats.parse(default if format is None else format, sizes, "from_coo: format")
    if isinstance(coords, list | tuple):
        coords = np.array(coords) if coords else np.empty((0, len(sizes)), np.int64)
    indices, values = _indices(coords, "from_coo: coords"), as_values(values, "from_coo: values")
    if len(values.shape) != 1 or indices.shape != (values.shape[0], len(sizes)):
        raise ValueError(
            f"from_coo: coords has the shape {indices.shape} and values {tuple(values.shape)}, "
            f"but they must be (nnz, {len(sizes)}) and (nnz,)"
        )
    make = functools.partial(_core.sparse_from_coo, sizes, wanted, indices)
    handle, values = made_with(make, values, "from_coo: values")
    return Tensor._of(Pattern(handle), values)


def _as_shape(shape: Any) -> tuple[int, ...]:
    if not isinstance(shape, tuple | list) or not all(hasattr(n, "__index__") for n in shape):
        raise TypeError(f"from_coo: shape is {shape!r}, but must be a tuple of ints")
    sizes = tuple(map(operator.index, shape))
    if not all(0 <= size < 2**63 for size in sizes):
        raise ValueError(f"from_coo: shape is {sizes}, but a size must be from 0 to 2**63 - 1")
    return sizes


def _as_path(path: Any, role: str) -> bytes:
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"{role} is of type {type(path).__name__}, but must be a string or a path")
    if b"\0" in (encoded := os.fsencode(path)):
        raise ValueError(f"{role} is {path!r}, but a path cannot hold a null byte")
    return encoded


def read(path: str | os.PathLike[str], format: Any = "coo", dtype: object = None) -> Tensor:
    """The tensor in a `.mtx` or `.tns` file, which may be gzipped. Its values are NumPy's.

    The default type is float64, or int64 or complex128 if the file says that it holds those.
    """
    wanted = formats.checked(format, "read: format")
    if not isinstance(wanted, str):  # which the runtime fits to the file's rank
        wanted = formats.levels_of(wanted, 0), getattr(wanted, "index_bits", 0)
    name = None if dtype is None else as_dtype(dtype, "read: dtype").name
    handle, values = _core.sparse_read(_as_path(path, "read: path"), wanted, name)
    return Tensor._of(Pattern(handle), np.asarray(values))


def write(path: str | os.PathLike[str], tensor: object) -> None:
    """Write any sparse operand as the path's ending says. The file appears whole or not at all."""
    encoded = _as_path(path, "write: path")
    own = as_tensor(tensor, "write: tensor")
    _core.sparse_write(encoded, own._pattern.handle, to_numpy(own.values, "write: tensor"))
