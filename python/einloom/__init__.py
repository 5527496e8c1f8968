"""Einloom compiles tensor operations to native code for the CPU.

It reads the arrays of NumPy, PyTorch and JAX in place, in any mix of element types,
and gives results of the same kind.
"""

import importlib as _importlib
import typing as _typing

from . import _forks as _forks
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

# MLIR, the tracer and what builds on them are loaded only for those who ask.
_SUBMODULES = ("ir", "linalg", "sparse")
_HOMES = {
    "dequantize": "_quantize",
    "grad": "_transform.grad",
    "load": "_module",
    "profile": "_profile",
    "quantize": "_quantize",
}

if _typing.TYPE_CHECKING:
    from . import ir as ir
    from . import linalg as linalg
    from . import sparse as sparse
    from ._array import *  # noqa: F403
    from ._mlir import mlir_version as mlir_version
    from ._module import load as load
    from ._profile import profile as profile
    from ._quantize import dequantize as dequantize
    from ._quantize import quantize as quantize
    from ._transform.grad import grad as grad
else:

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return _importlib.import_module(f"einloom.{name}")
        if name == "mlir_version":
            return _importlib.import_module("einloom._mlir").mlir_version
        if name == "__all__":
            return [*_LOADED, *_HOMES, *_importlib.import_module("einloom._array").__all__]
        if name.startswith("_") or not (name in _HOMES or name in __getattr__("__all__")):
            raise AttributeError(f"module 'einloom' has no attribute {name!r}")
        home = _importlib.import_module(f"einloom.{_HOMES.get(name, '_array')}")
        return globals().setdefault(name, getattr(home, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__getattr__("__all__"), *_SUBMODULES, "mlir_version"})
