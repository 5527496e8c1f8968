"""Eager elementwise functions of one sparse tensor and Python's numbers, such as `A / 2.0`.

A kernel takes such numbers at run time, so it could not know that unstored entries give zero.
Here the function is tried on a zero, and if that stays zero, it is applied to the values alone.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .making import asarray
from .tensor import Tensor


def on_values(
    function: Callable[[Sequence[Any]], Any], operands: Sequence[Any], position: int
) -> Tensor | None:
    """The sparse result, if there is one. Only the operand at `position` is not a number."""
    tensor = asarray(operands[position])

    def of(array: Any) -> Any:
        return function([*operands[:position], array, *operands[position + 1 :]])

    if of(np.zeros(2, tensor.dtype.dtype)).any():
        return None
    return Tensor._of(tensor._pattern, of(tensor.values))
