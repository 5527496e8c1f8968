"""Functions that make an array. Eagerly, without an array among the arguments, it is a `Tensor`."""

import math
from typing import Any

import numpy as np

from .. import _core, sparse
from .._dtypes import as_dtype
from .._interop import from_dlpack, sparse_library
from .._trace import apply, arguments, loops, promotion, sizes, terms, values
from .._trace.sizes import Dim, Size
from .._trace.state import ACTIVE
from .._trace.terms import Number, Read, Term
from .._trace.values import Traced
from .common import Operand, ShapeLike, array_function, as_shape


def _check_device(function: str, device: object) -> None:
    if device is not None and getattr(device, "platform", str(device)) != "cpu":
        raise ValueError(f"{function}: device is {device!r}, but Einloom runs on the CPU")


def _dtype(function: str, dtype: object, device: object, otherwise: str = "float64") -> str:
    _check_device(function, device)
    return promotion.requested(dtype, function, promotion.default(otherwise))


def _filled(function: str, shape: ShapeLike, value: object, dtype: str) -> Traced:
    if isinstance(value, Term):
        raise TypeError(f"{function}: fill_value is an element in index notation, not a number")
    term = apply.as_term(value, f"{function}: fill_value")
    return loops.fill(as_shape(function, shape), terms.convert(term, dtype))


def _filled_like(function: str, x: object, value: object, dtype: object, device: object) -> Traced:
    _check_device(function, device)
    array = apply.as_array(x, f"{function}: x")
    return _filled(function, array.shape, value, promotion.requested(dtype, function, array._dtype))


def _zeros_like(function: str, x: object, dtype: object, device: object) -> Traced:
    _check_device(function, device)
    array = apply.as_array(x, f"{function}: x")
    zero = Number(0, promotion.requested(dtype, function, array._dtype))
    return loops.fill(array.shape, zero, array._format)


@array_function
def full(
    shape: ShapeLike, fill_value: Operand, *, dtype: object = None, device: object = None
) -> Any:
    """An array with one value everywhere."""
    value = apply.as_term(fill_value, "full: fill_value")
    return _filled("full", shape, fill_value, _dtype("full", dtype, device, value._dtype))


@array_function
def zeros(
    shape: ShapeLike, *, dtype: object = None, device: object = None, format: object = None
) -> Any:
    """An array of zeros. With a `format` it is sparse, and stays so when it is assigned to."""
    dims, zero = as_shape("zeros", shape), Number(0, _dtype("zeros", dtype, device))
    if format is None:
        return loops.fill(dims, zero)
    return loops.fill(dims, zero, values.parse_format(format, dims, "zeros: format"))


@array_function
def ones(shape: ShapeLike, *, dtype: object = None, device: object = None) -> Any:
    """An array of ones."""
    return _filled("ones", shape, 1, _dtype("ones", dtype, device))


@array_function
def empty(shape: ShapeLike, *, dtype: object = None, device: object = None) -> Any:
    """An array to be overwritten. It holds zeros, which cost nothing once that is done."""
    return _filled("empty", shape, 0, _dtype("empty", dtype, device))


@array_function
def full_like(
    x: Operand, /, fill_value: Operand, *, dtype: object = None, device: object = None
) -> Any:
    """`full` in the shape and, by default, the type of `x`."""
    return _filled_like("full_like", x, fill_value, dtype, device)


@array_function
def zeros_like(x: Operand, /, *, dtype: object = None, device: object = None) -> Any:
    """`zeros` in the shape, the format and, by default, the type of `x`."""
    return _zeros_like("zeros_like", x, dtype, device)


@array_function
def ones_like(x: Operand, /, *, dtype: object = None, device: object = None) -> Any:
    """`ones` in the shape and, by default, the type of `x`."""
    return _filled_like("ones_like", x, 1, dtype, device)


@array_function
def empty_like(x: Operand, /, *, dtype: object = None, device: object = None) -> Any:
    """`empty` in the shape, the format and, by default, the type of `x`."""
    return _zeros_like("empty_like", x, dtype, device)


def asarray(
    obj: object, /, *, dtype: object = None, device: object = None, copy: bool | None = None
) -> Any:
    """An array for an array, a number or nested lists of numbers.

    In a traced function it makes a captured array subscriptable by indices, and with `copy=True`
    it gives an array that can be assigned to. The compiler copies only if it has to.
    """
    _check_device("asarray", device)
    wanted = None if dtype is None else as_dtype(dtype, "asarray: dtype")
    trace = ACTIVE.get()
    is_new = not arguments.is_array(obj)
    if is_new and not (trace and values.is_number(obj)):
        obj = from_dlpack(np.array(obj))
    describe = sparse.asarray if sparse_library(obj) else from_dlpack
    array = apply.as_array(obj, "asarray: obj") if trace else describe(obj)
    if isinstance(array, Traced) and (array._weak or is_new):
        is_new, wanted = True, wanted or as_dtype(promotion.default(array._dtype))
    if not (copy or is_new) and wanted in (None, array.dtype):
        return array if trace else obj
    if copy is False:
        raise ValueError("asarray: copy is False, but the result has to be a new array")
    return _core.astype(array if trace else obj, wanted or array.dtype)


@array_function
def arange(
    start: Any, /, stop: Any = None, step: Any = 1, *, dtype: object = None, device: object = None
) -> Any:
    """The numbers from `start` in steps of `step`, up to but without `stop`."""
    start, stop = (0, start) if stop is None else (start, stop)
    if step == 0:
        raise ValueError("arange: step is 0")
    length: Dim
    if all(isinstance(each, int | np.integer | Size) for each in (start, stop, step)):
        start, stop, step = sizes.as_dim(start), sizes.as_dim(stop), int(step)
        length, kind = -((start - stop) // step), "int64"
    else:
        start, step = float(start), float(step)
        if not math.isfinite(steps := (float(stop) - start) / step):
            raise ValueError(f"arange: {start} to {stop} by {step} has no finite length")
        length, kind = math.ceil(steps), "float64"
    name, shape = (
        _dtype("arange", dtype, device, kind),
        as_shape("arange", sizes.maximum(length, 0)),
    )
    wide = Number(0, kind)  # keeps the arithmetic in 64 bits where defaults have 32
    return loops.tabulate(shape, lambda i: terms.cast((i + wide) * step + start, name))


@array_function
def linspace(
    start: Operand,
    stop: Operand,
    /,
    num: int,
    *,
    dtype: object = None,
    device: object = None,
    endpoint: bool = True,
) -> Any:
    """`num` evenly spaced numbers from `start` to `stop`."""
    ends = [apply.as_term(start, "linspace: start"), apply.as_term(stop, "linspace: stop")]
    wide = promotion.promote([*ends, Number(0, "float64")])
    first, last = (terms.cast(end, wide) for end in ends)
    (count,), name = as_shape("linspace", num), _dtype("linspace", dtype, device, wide)
    gaps = sizes.maximum(count - bool(endpoint), 1)
    return loops.tabulate(
        [count],
        lambda i: terms.cast(
            apply.where(i == gaps, last, i * ((last - first) / gaps) + first), name
        ),
    )


@array_function
def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: object = None,
    device: object = None,
) -> Any:
    """Ones on the diagonal `k` above the main one, and zeros elsewhere."""
    shape = as_shape("eye", (n_rows, n_rows if n_cols is None else n_cols))
    name, diagonal = _dtype("eye", dtype, device), sizes.as_dim(k, "eye: k")
    return loops.tabulate(shape, lambda i, j: terms.cast(j - i == diagonal, name))


def _triangle(function: str, x: object, k: int, keeps: str) -> Traced:
    array, diagonal = apply.as_array(x, f"{function}: x"), sizes.as_dim(k, f"{function}: k")
    if array.ndim < 2:
        raise ValueError(f"{function}: x has the shape {array.shape}, but needs two dimensions")
    return loops.tabulate(
        array.shape,
        lambda *at: apply.where(
            apply.apply(keeps, at[-1] - at[-2], diagonal), Read(array, at), Number(0, array._dtype)
        ),
    )


@array_function
def tril(x: Operand, /, *, k: int = 0) -> Any:
    """`x` with zeros above the diagonal `k`."""
    return _triangle("tril", x, k, "less_equal")


@array_function
def triu(x: Operand, /, *, k: int = 0) -> Any:
    """`x` with zeros below the diagonal `k`."""
    return _triangle("triu", x, k, "greater_equal")
