"""Einloom compiles tensor operations to native code for the CPU.

It reads the arrays of NumPy, PyTorch and JAX in place, in any mix of element types,
and gives results of the same kind.
"""

import importlib as _importlib
import typing as _typing

from ._core import CompileError, Tensor, astype, einsum, matmul
from ._dtypes import (
    bfloat16,
    bool,
    complex64,
    complex128,
    float8_e4m3fn,
    float8_e5m2,
    float16,
    float32,
    float64,
    int4,
    int8,
    int16,
    int32,
    int64,
    uint4,
    uint8,
    uint16,
    uint32,
    uint64,
)
from ._interop import from_dlpack
from ._library import cache_info
from ._module import compile
from ._threads import get_num_threads, set_num_threads

__all__ = [
    "CompileError",
    "Tensor",
    "astype",
    "bfloat16",
    "bool",
    "cache_info",
    "compile",
    "complex64",
    "complex128",
    "einsum",
    "float8_e4m3fn",
    "float8_e5m2",
    "float16",
    "float32",
    "float64",
    "from_dlpack",
    "get_num_threads",
    "int4",
    "int8",
    "int16",
    "int32",
    "int64",
    "matmul",
    "set_num_threads",
    "uint4",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]

if _typing.TYPE_CHECKING:
    from . import ir as ir
    from ._mlir import mlir_version as mlir_version
else:

    def __getattr__(name: str) -> object:
        """Load MLIR only for those who ask for it."""
        if name == "ir":
            return _importlib.import_module("einloom.ir")
        if name == "mlir_version":
            return _importlib.import_module("einloom._mlir").mlir_version
        raise AttributeError(f"module 'einloom' has no attribute {name!r}")
