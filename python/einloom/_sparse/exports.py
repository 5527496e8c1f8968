"""Sparse tensors as objects of SciPy, PyTorch and JAX.

Index arrays are always copied, since the first two let their users change them in place.
"""

import math
from typing import Any

from .._interop import from_dlpack, is_instance
from .formats import Blocks
from .tensor import Tensor
from .values import to_numpy


def _compressed(x: Tensor) -> tuple[str, tuple[int, ...]] | None:
    """The name of a format with one array of positions, and the shape of its values."""
    if isinstance(format := x.format, Blocks):
        return "bsr", (x.nnz // math.prod(format), *format)
    return (str(format), (x.nnz,)) if format in ("csr", "csc") else None


def to_scipy(x: Tensor) -> Any:
    import scipy.sparse

    if x.dtype.dtype.kind not in "biufc" or x.dtype.name.startswith(("float16", "float8")):
        raise TypeError(f"to_scipy: SciPy has no sparse {x.dtype}; cast it with einloom.astype")
    if (layout := _compressed(x)) is None:
        coords, values = x.convert("coo").to_coo()
        data = to_numpy(values, "to_scipy: values")
        return scipy.sparse.coo_array((data, tuple(coords.T)), x.shape, copy=True)
    name, shape = layout
    data = to_numpy(x.values, "to_scipy: values").reshape(shape)
    positions, coordinates = x._pattern.arrays
    kind = getattr(scipy.sparse, f"{name}_array")
    return kind((data, coordinates, positions), x.shape, copy=True)


def to_torch(x: Tensor) -> Any:
    import torch

    from .. import _torch

    if not isinstance(x.values, torch.Tensor):
        copy = to_numpy(x.values, "to_torch: values").copy()
        x = x.with_values(_torch.wrap(from_dlpack(copy)))
    if (layout := _compressed(x)) is None:
        coords, values = x.convert("coo").to_coo()
        indices = torch.from_numpy(coords.T.copy())
        return torch.sparse_coo_tensor(
            indices, values, x.shape, is_coalesced=True, check_invariants=False
        )
    name, shape = layout
    positions, coordinates = (torch.from_numpy(array.copy()) for array in x._pattern.arrays)
    return torch.sparse_compressed_tensor(
        positions,
        coordinates,
        x.values.reshape(shape).contiguous(),
        x.shape,
        layout=getattr(torch, f"sparse_{name}"),
        check_invariants=False,
    )


def to_jax(x: Tensor) -> Any:
    import jax.numpy as jnp
    from jax.experimental import sparse

    from .. import _jax

    if _jax.is_narrow() and max(x.nnz, *x.shape) >= 2**31:
        raise ValueError(f"to_jax: the shape {x.shape} needs 64-bit indices, so jax_enable_x64")
    is_csr = x.format == "csr"
    x = x if is_csr else x.convert("coo")
    data = x.values
    if not is_instance(data, "jax", "Array"):
        data = jnp.array(to_numpy(data, "to_jax: values"))
    arrays = reversed(x._pattern.arrays) if is_csr else [x.to_coo()[0]]
    kind: Any = sparse.BCSR if is_csr else sparse.BCOO
    parts = (data, *(jnp.array(array) for array in arrays))
    return kind(parts, shape=x.shape, indices_sorted=True, unique_indices=True)
