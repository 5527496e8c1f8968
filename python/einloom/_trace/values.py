"""The arrays that a traced function sees, and the operators that they share with terms."""

from __future__ import annotations

import numbers
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from .. import _core, ir
from .._dtypes import BY_NAME, DType
from .._operators import Operators, operator
from .._sparse import formats
from .._sparse.formats import Format
from ..dialects import arith, sparse_tensor, tensor
from . import sizes
from .constants import Array
from .sizes import Dim, Shape
from .state import Trace, current

if TYPE_CHECKING:
    from .terms import Read

# The most dimensions that the runtime takes.
MAX_RANK = 32

# A context keeps what it interns for as long as it lives, and prints it in place.
_MAX_INTERNED_BYTES = 1024

# A write to it would reach the other array in NumPy, and silently not here.
VIEW = "a view of another array"
CAPTURED = "a captured array"

DYNAMIC = ir.ShapedType.get_dynamic_size()


class Symbolic(Operators):
    """Something whose values exist only when the kernel runs."""

    _dtype: str
    _weak = False

    @property
    def dtype(self) -> DType:
        return BY_NAME[self._dtype]

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "Python cannot branch on a traced value: the function runs once, to build a kernel, "
            "before any value is known. Use einloom.where, or pass the condition as a bool or "
            "an int, which are compile-time arguments"
        )

    def _refuse(self, *unused: object, **options: object) -> NoReturn:
        raise TypeError(
            "a traced value has no data until the kernel runs, so it cannot become a Python "
            "number or an array of another library. Use Einloom's functions on it, and wrap "
            "a captured array in einloom.asarray before subscripting it"
        )

    __index__ = __float__ = __complex__ = __array__ = __dlpack__ = _refuse

    def _apply(self, name: str, operands: Sequence[Any]) -> Any:
        from .apply import apply

        with current().at_user_line():
            return apply(name, *operands)

    __eq__, __ne__ = operator("equal"), operator("not_equal")


class Traced(Symbolic):
    """An array in a traced function. Assignment gives it a new tensor; it never changes one."""

    # Why it cannot be assigned to, if it cannot.
    _frozen: str | None = None
    # The element of another array that it is, so that `y[0] += x[i]` sees its target.
    _element: Read | None = None

    def __init__(
        self, value: ir.Value, dtype: str, shape: Sequence[Dim], weak: bool = False
    ) -> None:
        self._trace: Trace = current()
        self._tensor = conform(value, shape, dtype)
        self._dtype = dtype
        self._shape = tuple(shape)
        self._weak = weak

    @property
    def _value(self) -> ir.Value:
        current(self._trace)
        return self._tensor

    @property
    def _format(self) -> Format | None:
        """None if it is dense."""
        known = self._trace.formats
        return known.get(_encoding(self._tensor)) if known else None  # type: ignore[arg-type]

    def _copy(self, frozen: str | None = None) -> Traced:
        """The same values, which later assignments to either leave alone."""
        copy = Traced(self._value, self._dtype, self._shape, self._weak)
        copy._frozen = frozen
        return copy

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> Dim:
        return sizes.product(self._shape)

    @property
    def device(self) -> str:
        return "cpu"

    @property
    def T(self) -> Any:
        """The axes in reverse order."""
        from .._array import permute_dims

        return permute_dims(self, tuple(reversed(range(self.ndim))))._copy(VIEW)

    @property
    def mT(self) -> Any:
        """The last two axes swapped."""
        from .._array import matrix_transpose

        return matrix_transpose(self)._copy(VIEW)

    # What follows is for sparse arrays, as on `einloom.sparse.Tensor`.

    @property
    def format(self) -> Any:
        """None for a dense array."""
        return None if self._format is None else formats.spelling_of(self._format)

    @property
    def values(self) -> Traced:
        from . import sparse

        return sparse.values_of(self)

    def with_values(self, values: object, /) -> Traced:
        from . import sparse

        return sparse.with_values(self, values)

    def convert(self, format: object) -> Traced:
        return converted(self, parse_format(format, self._shape, "convert: format"))

    def to_dense(self) -> Traced:
        return converted(self, None)

    def __matmul__(self, other: object) -> Any:
        return _core.matmul(self, other)

    def __rmatmul__(self, other: object) -> Any:
        return _core.matmul(other, self)

    def __getitem__(self, key: object) -> Any:
        from .subscripts import get_item

        with current().at_user_line():
            return get_item(self, key)

    def __setitem__(self, key: object, value: object) -> None:
        from .subscripts import set_item

        with current().at_user_line():
            set_item(self, key, value)

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("a 0-d array has no length")
        return int(self._shape[0])

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        return f"<traced {self._dtype} array of shape {self._shape}>"


def _encoding(value: ir.Value) -> ir.Attribute | None:
    return getattr(value.type, "encoding", None)


def tensor_type(shape: Sequence[Dim | None], dtype: str, format: Format | None = None) -> ir.Type:
    return _encoded_type(shape, dtype, current().encoding(format))


def _encoded_type(
    shape: Sequence[Dim | None], dtype: str, encoding: ir.Attribute | None
) -> ir.Type:
    if len(shape) > MAX_RANK:
        raise ValueError(f"an array would have {len(shape)} dimensions; the limit is {MAX_RANK}")
    static = [size if isinstance(size, int) else DYNAMIC for size in shape]
    return ir.RankedTensorType.get(static, current().element_type(dtype), encoding)


def conform(value: ir.Value, shape: Sequence[Dim], dtype: str) -> ir.Value:
    """The tensor, with a type that is static exactly where `shape` is."""
    type = _encoded_type(shape, dtype, _encoding(value))
    return value if value.type == type else tensor.CastOp(type, value).result


def split_sizes(dims: Sequence[Dim | ir.Value]) -> tuple[list[ir.Value], list[int]]:
    """Sizes in the form that ops take them: the dynamic ones, and all with a mark for those."""
    dynamic = [
        dim if isinstance(dim, ir.Value) else sizes.as_value(dim)
        for dim in dims
        if not isinstance(dim, int)
    ]
    return dynamic, [dim if isinstance(dim, int) else DYNAMIC for dim in dims]


def empty(shape: Sequence[Dim], dtype: str, format: Format | None = None) -> Traced:
    """An array whose elements are yet to be written."""
    type = tensor_type(shape, dtype, format)
    return Traced(tensor.empty(type, split_sizes(shape)[0]), dtype, shape)


def parse_format(spelling: object, shape: Sequence[Dim], role: str) -> Format:
    """It takes the index width of the first sparse array, so that they can share a pattern."""
    index_bits = next((format.index_bits for format in current().formats.values()), 32)
    format = formats.parse(spelling, shape, role, index_bits)
    is_large = any((sizes.hint(size) or 0) >= 2**31 for size in shape)
    return format._replace(index_bits=64) if is_large else format


def converted(x: Traced, format: Format | None) -> Traced:
    """`x` in a format, or dense for None."""
    if x._format == format:
        return x._copy()
    type = tensor_type(x.shape, x._dtype, format)
    return Traced(sparse_tensor.convert(type, x._value), x._dtype, x.shape)


def require_dense(x: Traced, action: str) -> None:
    if x._format is not None:
        raise TypeError(
            f"a sparse array of shape {x.shape} cannot be {action}; "
            "convert it with .to_dense(), or use einsum or index notation"
        )


def is_number(value: object) -> bool:
    """Whether it is one of Python's numbers or a size, and so weak."""
    return isinstance(value, numbers.Complex) and not isinstance(value, np.generic)


def capture(source: object, role: str) -> Traced:
    """An array from outside the function, as a constant."""
    return constant(current().constants.copy_of(source, role))


def constant(array: Array) -> Traced:
    """`array` must never change."""
    trace = current()
    if (key := ("constant", id(array))) not in trace.values:
        small = array.nbytes <= _MAX_INTERNED_BYTES
        make = ir.DenseElementsAttr.get if small else ir.DenseResourceElementsAttr._borrow
        with trace.prologue:
            trace.values[key] = arith.constant(make(array))
        trace.captured.append(array)
    return Traced(trace.values[key], array.dtype.name, array.shape)._copy(CAPTURED)
