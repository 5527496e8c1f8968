"""Einloom's kernels as PyTorch's operators, and PyTorch's models as Einloom's programs."""

import typing as _typing

if _typing.TYPE_CHECKING:
    from ._models.lowering import lower as lower
else:

    def __getattr__(name: str) -> object:
        """Load the importer of models only for those who ask for it."""
        if name != "lower":
            raise AttributeError(f"module 'einloom.torch' has no attribute {name!r}")
        from ._models.lowering import lower

        return lower
