"""One rule for each ATen op. Importing a family enters its rules in `table.RULES`."""

from . import (
    attention,
    convolution,
    creation,
    indexing,
    normalisation,
    ordering,
    pointwise,
    pooling,
    products,
    reductions,
    shapes,
)
from .table import RULES, Result, UnsupportedError, aten

__all__ = [
    "RULES",
    "Result",
    "UnsupportedError",
    "aten",
    "attention",
    "convolution",
    "creation",
    "indexing",
    "normalisation",
    "ordering",
    "pointwise",
    "pooling",
    "products",
    "reductions",
    "shapes",
]
