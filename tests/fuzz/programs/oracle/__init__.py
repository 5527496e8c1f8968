"""Einloom's functions in NumPy, by the rules of docs/numbers.md."""

from types import SimpleNamespace

from . import arranging, elementwise, named_ops, notation, sums  # noqa: F401 (they fill FUNCTIONS)
from .values import FUNCTIONS

xp = SimpleNamespace(**FUNCTIONS, linalg=SimpleNamespace(**named_ops.OPS))
