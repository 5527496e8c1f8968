"""Each of linalg's named ops: `einloom.linalg.NAME(*ins, outs=init, **attributes)`.

The result has the shape and type of `outs`, which is not changed. Inputs are cast to its type as
`astype` would cast them, and an op that reduces starts from its values.
"""

import collections.abc as _abc
import typing as _typing

from ._array import named_ops as _functions
from .ir import _builders

__all__ = list(_builders.named_ops())


def __getattr__(name: str) -> _abc.Callable[..., _typing.Any]:
    if name not in __all__:
        raise AttributeError(f"linalg has no named op {name!r}")
    function = globals()[name] = _functions.named_op(name)
    return function


def __dir__() -> list[str]:
    return __all__
