"""Einloom's kernels as PyTorch's operators, and PyTorch's models as Einloom's programs."""

import typing as _typing

from . import _version  # noqa: F401 (it explains a missing PyTorch before anything needs it)
from ._op import op as op
from ._op import plain_call as _plain_call  # noqa: F401 (the entry point in `einloom.plugins`)

__all__ = ["lower", "op"]

if _typing.TYPE_CHECKING:
    from ._models.lowering import lower as lower
else:

    def __getattr__(name: str) -> object:
        """Load the importer of models only for those who ask for it."""
        if name != "lower":
            raise AttributeError(f"module 'einloom.torch' has no attribute {name!r}")
        from ._models.lowering import lower

        return lower
