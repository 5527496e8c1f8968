"""The linear algebra beside `matmul`, as einsums."""

import string
from collections.abc import Sequence
from typing import Any

from .._trace import apply, contractions, promotion, sizes
from .._trace.apply import as_array
from .common import Operand, array_function, as_axes, as_axis, as_list
from .manipulation import moveaxis


@array_function
def matrix_transpose(x: Operand, /) -> Any:
    """`x` with its last two axes swapped."""
    array = as_array(x, "matrix_transpose: x")
    if array.ndim < 2:
        raise ValueError(f"matrix_transpose: x has the shape {array.shape}, but needs two axes")
    return moveaxis(array, -1, -2)


@array_function
def tensordot(x1: Operand, x2: Operand, /, *, axes: int | Sequence[Sequence[int]] = 2) -> Any:
    """The sum of products over pairs of axes. An int pairs the last of `x1` with `x2`'s first."""
    a, b = as_array(x1, "tensordot: x1"), as_array(x2, "tensordot: x2")
    if isinstance(axes, int) and axes >= 0:
        if axes > min(a.ndim, b.ndim):
            raise ValueError(f"tensordot: axes is {axes}, but the ranks are {a.ndim} and {b.ndim}")
        axes = list(range(-axes, 0)), list(range(axes))
    if not isinstance(axes, tuple | list) or len(axes) != 2:
        raise ValueError(f"tensordot: axes is {axes!r}, but must be a count or two lists of axes")
    left = as_axes("tensordot", as_list(axes[0]), a.ndim)
    right = as_axes("tensordot", as_list(axes[1]), b.ndim)
    if len(left) != len(right):
        raise ValueError(f"tensordot: {len(left)} axes of x1 cannot pair with {len(right)} of x2")
    first, second = string.ascii_letters[: a.ndim], list(string.ascii_letters[a.ndim :][: b.ndim])
    for i, j in zip(left, right, strict=True):
        message = f"tensordot: axis {i} of x1 is {{}}, but axis {j} of x2 is {{}}"
        sizes.require_same(a.shape[i], b.shape[j], message)
        second[j] = first[i]
    both = first + "".join(second)
    kept = "".join(letter for letter in both if both.count(letter) == 1)
    return contractions.einsum(f"{first},{both[a.ndim :]}->{kept}", a, b)


@array_function
def vecdot(x1: Operand, x2: Operand, /, *, axis: int = -1) -> Any:
    """The dot products along an axis, with `x1` conjugated. The other axes broadcast."""
    a, b = as_array(x1, "vecdot: x1"), as_array(x2, "vecdot: x2")
    a, b = (moveaxis(x, as_axis("vecdot", axis, x.ndim), -1) for x in (a, b))
    sizes.require_same(a.shape[-1], b.shape[-1], "vecdot: the axis is {} in x1 but {} in x2")
    if promotion.letter(a._dtype) == "c":
        a = apply.apply("conj", a)
    return contractions.einsum("...k,...k->...", a, b)
