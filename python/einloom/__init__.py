"""Einloom compiles tensor operations to native code for the CPU.

It reads the arrays of NumPy, PyTorch and JAX in place, in any mix of element types,
and gives results of the same kind.
"""

import importlib as _importlib
import typing as _typing

from ._core import CompileError as CompileError
from ._core import Tensor as Tensor
from ._core import astype as astype
from ._core import einsum as einsum
from ._core import matmul as matmul
from ._dtypes import bfloat16 as bfloat16
from ._dtypes import bool as bool
from ._dtypes import complex64 as complex64
from ._dtypes import complex128 as complex128
from ._dtypes import float8_e4m3fn as float8_e4m3fn
from ._dtypes import float8_e5m2 as float8_e5m2
from ._dtypes import float16 as float16
from ._dtypes import float32 as float32
from ._dtypes import float64 as float64
from ._dtypes import int4 as int4
from ._dtypes import int8 as int8
from ._dtypes import int16 as int16
from ._dtypes import int32 as int32
from ._dtypes import int64 as int64
from ._dtypes import uint4 as uint4
from ._dtypes import uint8 as uint8
from ._dtypes import uint16 as uint16
from ._dtypes import uint32 as uint32
from ._dtypes import uint64 as uint64
from ._interop import from_dlpack as from_dlpack
from ._library import cache_info as cache_info
from ._module import compile as compile
from ._threads import get_num_threads as get_num_threads
from ._threads import set_num_threads as set_num_threads

_LOADED = [name for name in globals() if not name.startswith("_")]

if _typing.TYPE_CHECKING:
    from . import ir as ir
    from . import linalg as linalg
    from ._array import *  # noqa: F403
    from ._mlir import mlir_version as mlir_version
else:

    def __getattr__(name: str) -> object:
        """Load MLIR and the tracer only for those who ask for them."""
        if name in ("ir", "linalg"):
            return _importlib.import_module(f"einloom.{name}")
        if name == "mlir_version":
            return _importlib.import_module("einloom._mlir").mlir_version
        if name == "__all__":
            return [*_LOADED, *_importlib.import_module("einloom._array").__all__]
        if name.startswith("_") or name not in __getattr__("__all__"):
            raise AttributeError(f"module 'einloom' has no attribute {name!r}")
        return globals().setdefault(name, getattr(_importlib.import_module("einloom._array"), name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__getattr__("__all__"), "ir", "linalg", "mlir_version"})
