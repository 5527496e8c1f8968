"""Attributes that hold a tensor. They are loaded and read back in bulk."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from .. import _mlir
from .._core import Tensor
from .._dtypes import Kind, kind_of, numpy_dtype
from .._interop import from_dlpack
from ._attributes import (
    Attribute,
    FloatAttr,
    IntegerAttr,
    integer_bits,
    integer_width,
    real_number,
)
from ._context import Context, expect, expect_in, resolve_context
from ._types import ComplexType, FloatType, IntegerType, RankedTensorType, ShapedType, Type

Array = np.ndarray[Any, Any]


def _is_bit(type: Type) -> bool:
    return isinstance(type, IntegerType) and type.width == 1


def _byte_size(type: Type) -> int:
    if isinstance(type, ComplexType):
        return 2 * _byte_size(type.element_type)
    return ((type.width if isinstance(type, FloatType) else integer_width(type)) + 7) // 8


def _encode(type: Type, values: Sequence[Any]) -> Array:
    """Python numbers as data for `DenseElementsAttr.get`."""
    if isinstance(type, ComplexType):
        parts = [part for value in values for part in (value.real, value.imag)]
        return _encode(type.element_type, parts)
    if isinstance(type, FloatType):
        data = _mlir.encode_floats(type._handle, [real_number(value) for value in values])
    else:
        size = _byte_size(type)
        integers = (bool(value) if isinstance(value, np.bool) else value for value in values)
        data = b"".join(integer_bits(type, value).to_bytes(size, "little") for value in integers)
    return np.frombuffer(data, np.bool if _is_bit(type) else np.uint8)


def _decode(type: Type, data: bytes) -> Any:
    """The Python number that `data` is in `type`. Signless integers are read as signed."""
    if isinstance(type, ComplexType):
        part, half = type.element_type, len(data) // 2
        return complex(_decode(part, data[:half]), _decode(part, data[half:]))
    bits = int.from_bytes(data, "little")
    if isinstance(type, FloatType):
        return _mlir.decode_float(type._handle, f"{bits:x}")
    if _is_bit(type):
        return bool(bits)
    sign = 0 if isinstance(type, IntegerType) and type.is_unsigned else 1 << integer_width(type) - 1
    return (bits ^ sign) - sign


def _element_type(tensor: Tensor, signless: bool, context: Context) -> Type:
    name = tensor.dtype.name
    type = Type._wrap(context, _mlir.element_type(context._handle, name))
    if signless or not isinstance(type, IntegerType) or kind_of(name) == Kind.BOOL:
        return type
    make = IntegerType.get_signed if kind_of(name) == Kind.SIGNED else IntegerType.get_unsigned
    return make(type.width, context)


def position_of(index: int | tuple[int, ...], type: ShapedType) -> int:
    """The place in row-major order that a subscript means."""
    shape = type.shape
    sizes, indices = (shape, index) if isinstance(index, tuple) else ([math.prod(shape)], (index,))
    if len(indices) != len(sizes):
        raise IndexError(f"got {len(indices)} indices for {type}")
    position = 0
    for size, each in zip(sizes, map(operator.index, indices), strict=True):
        if not -size <= each < size:
            raise IndexError(f"index {index} is out of range for {type}")
        position = position * size + each % size
    return position


class _ElementsAttr(Attribute):
    """A sequence of numbers in row-major order, and a read-only array."""

    @classmethod
    def _load(
        cls,
        array: object,
        signless: bool,
        type: Type | None,
        shape: Iterable[int] | None,
        context: Context | None,
        name: str | None = None,
    ) -> Self:
        tensor = from_dlpack(array)
        if type is None:
            type = _element_type(tensor, signless, resolve_context(context))
        expect_in(context or expect(type, Type, "type").context, type, Type, "type")
        if not isinstance(type, ShapedType):
            type = RankedTensorType.get(tensor.shape if shape is None else shape, type)
        elif shape is not None:
            raise ValueError(f"type is {type}, which has a shape, so shape must be None")
        capsule = tensor.__dlpack__(max_version=(1, 3))
        return cls._wrap(type.context, _mlir.constant(type._handle, capsule, name))

    @property
    def type(self) -> ShapedType:
        return ShapedType._wrap(self.context, self._handle.type())

    def _rows(self) -> Array:
        """The bytes of each stored element: of just one, for a splat."""
        size = _byte_size(self.type.element_type)
        return np.frombuffer(self._handle, np.uint8).reshape(-1, size)

    def _row(self, position: int) -> bytes:
        return bytes(self._rows()[position])

    def __len__(self) -> int:
        return math.prod(self.type.shape)

    def __getitem__(self, index: int | tuple[int, ...]) -> Any:
        """The element at a position in row-major order, or at an index for each axis."""
        return _decode(self.type.element_type, self._row(position_of(index, self.type)))

    def __iter__(self) -> Iterator[Any]:
        element, rows = self.type.element_type, self._rows()
        step = len(rows) > 1
        return (_decode(element, bytes(rows[i * step])) for i in range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        type = self.type
        if (name := _mlir.dtype_name(type.element_type._handle)) is None:
            raise TypeError(f"no array holds {type.element_type}; iterate over the attribute")
        stored = self._rows().reshape(-1).view(numpy_dtype(name))
        shaped = stored.reshape(type.shape if len(stored) == len(self) else ())
        return np.array(np.broadcast_to(shaped, type.shape), dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return from_dlpack(self.__array__()).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0  # the CPU


class DenseElementsAttr(_ElementsAttr):
    """A tensor that is interned: its data lasts as long as its context."""

    @staticmethod
    def get(
        array: object,
        signless: bool = True,
        type: Type | None = None,
        shape: Iterable[int] | None = None,
        context: Context | None = None,
    ) -> DenseElementsAttr:
        """Copy a DLPack tensor or a buffer. `type` and `shape` reinterpret its bytes."""
        return DenseElementsAttr._load(array, signless, type, shape, context)

    @staticmethod
    def get_splat(shaped_type: Type, element_attr: Attribute | complex) -> DenseElementsAttr:
        """The tensor with one value everywhere: a number, or an attribute of its element type."""
        element = expect(shaped_type, ShapedType, "shaped_type").element_type
        value: object = element_attr
        if isinstance(element_attr, Attribute):
            if (
                not isinstance(element_attr, IntegerAttr | FloatAttr)
                or element_attr.type != element
            ):
                raise ValueError(f"the value is {element_attr}, but must be of type {element}")
            value = element_attr.value
        return DenseElementsAttr.get(_encode(element, [value]), type=shaped_type)

    @property
    def is_splat(self) -> bool:
        return bool(self._parts[0])

    def get_splat_value(self) -> Attribute:
        element = self.type.element_type
        if not self.is_splat:
            raise ValueError("the attribute is not a splat")
        value = _decode(element, self._row(0))
        return (FloatAttr if isinstance(element, FloatType) else IntegerAttr).get(element, value)

    def _rows(self) -> Array:
        rows = super()._rows()
        if not _is_bit(self.type.element_type):
            return rows
        count = 1 if self.is_splat else len(self)
        return np.unpackbits(rows, count=count, bitorder="little").reshape(-1, 1)

    def _row(self, position: int) -> bytes:
        position = 0 if self.is_splat else position
        if _is_bit(self.type.element_type):
            return bytes([memoryview(self._handle)[position // 8] >> position % 8 & 1])
        return super()._row(position)

    def reshape(self, shape: Iterable[int]) -> DenseElementsAttr:
        """The same elements in another shape. One size may be -1."""
        sizes = [operator.index(size) for size in shape]
        if sizes.count(-1) == 1 and (known := -math.prod(sizes)) > 0:
            sizes[sizes.index(-1)] = len(self) // known
        if math.prod(sizes) != len(self):
            raise ValueError(f"{self.type} has {len(self)} elements, which do not fill {sizes}")
        data = np.frombuffer(self._handle, np.uint8)
        return DenseElementsAttr.get(data, type=self.type.element_type, shape=sizes)

    def map_values(self, type: Type, function: Callable[[Any], Any]) -> DenseElementsAttr:
        """The tensor of element type `type` that has `function` of each element."""
        _byte_size(expect(type, Type, "type"))
        values = [_decode(self.type.element_type, self._row(0))] if self.is_splat else self
        data = _encode(type, [function(value) for value in values])
        return DenseElementsAttr.get(data, type=type, shape=self.type.shape, context=self.context)


class DenseResourceElementsAttr(_ElementsAttr):
    """A large tensor. Its data is freed with the last attribute or module that has it."""

    @staticmethod
    def get(
        array: object,
        name: str = "resource",
        signless: bool = True,
        type: Type | None = None,
        shape: Iterable[int] | None = None,
        context: Context | None = None,
    ) -> DenseResourceElementsAttr:
        """Copy a DLPack tensor or a buffer. A `name` that is taken gets a suffix."""
        if not expect(name, str, "name"):
            raise ValueError("name must not be empty")
        return DenseResourceElementsAttr._load(array, signless, type, shape, context, name)

    @staticmethod
    def _borrow(array: Array) -> DenseResourceElementsAttr:
        """Like `get` for an array that never changes, which it keeps instead of a copy."""
        context = resolve_context(None)
        element = _element_type(from_dlpack(array), True, context)
        # The bits that pad a narrower integer have to be cleared.
        if isinstance(element, IntegerType) and element.width < 8:
            return DenseResourceElementsAttr.get(array)
        type = RankedTensorType.get(array.shape, element)
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        return DenseResourceElementsAttr._wrap(context, _mlir.borrowed_constant(type._handle, data))

    def _rows(self) -> Array:
        # Parsed text may give any blob, or none, to any type.
        rows = super()._rows()
        if len(rows) != len(self):
            raise ValueError(f"the resource {self._parts[0]!r} does not hold a {self.type}")
        return rows
