"""MLIR's types."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any, ClassVar, Self

from .._core import CompileError
from . import _attributes
from ._checking import checked_text
from ._context import Context, Interned, Location, expect, expect_in, resolve_context

_DYNAMIC = -(2**63)


class Type(Interned):
    @staticmethod
    def parse(asm: str, context: Context | None = None) -> Type:
        context = resolve_context(context)
        text = checked_text(asm)
        try:
            return Type._wrap(context, context._handle.parse_type(text))
        except ValueError as error:
            raise CompileError(f"cannot parse the type {error}") from None

    @classmethod
    def _spelled(cls, text: str, context: Context | None) -> Self:
        context = resolve_context(context)
        return cls._wrap(context, context._handle.parse_type(text))

    @staticmethod
    def _refine(name: str, handle: Any) -> str:
        return _FLOAT_CLASSES.get(handle.text(), name) if name == "FloatType" else name

    def _part(self, handle: object) -> Type:
        return Type._wrap(self.context, handle)


class IntegerType(Type):
    @classmethod
    def _get(cls, prefix: str, width: int, context: Context | None) -> Self:
        if not 0 < operator.index(width) < 2**24:
            raise ValueError(f"the width is {width}, but must be from 1 to {2**24 - 1}")
        return cls._spelled(f"{prefix}{operator.index(width)}", context)

    @staticmethod
    def get_signless(width: int, context: Context | None = None) -> IntegerType:
        return IntegerType._get("i", width, context)

    @staticmethod
    def get_signed(width: int, context: Context | None = None) -> IntegerType:
        return IntegerType._get("si", width, context)

    @staticmethod
    def get_unsigned(width: int, context: Context | None = None) -> IntegerType:
        return IntegerType._get("ui", width, context)

    @property
    def width(self) -> int:
        return int(self._parts[0])

    @property
    def is_signed(self) -> bool:
        return bool(self._parts[1])

    @property
    def is_unsigned(self) -> bool:
        return bool(self._parts[2])

    @property
    def is_signless(self) -> bool:
        return not (self.is_signed or self.is_unsigned)


class _Singleton(Type):
    _SPELLING: ClassVar[str]

    @classmethod
    def get(cls, context: Context | None = None) -> Self:
        return cls._spelled(cls._SPELLING, context)


class IndexType(_Singleton):
    _SPELLING = "index"


class FloatType(Type):
    @property
    def width(self) -> int:
        return int(self._parts[0])


class Float8E4M3FNType(FloatType, _Singleton):
    _SPELLING = "f8E4M3FN"


class Float8E5M2Type(FloatType, _Singleton):
    _SPELLING = "f8E5M2"


class F16Type(FloatType, _Singleton):
    _SPELLING = "f16"


class BF16Type(FloatType, _Singleton):
    _SPELLING = "bf16"


class F32Type(FloatType, _Singleton):
    _SPELLING = "f32"


class F64Type(FloatType, _Singleton):
    _SPELLING = "f64"


_FLOAT_CLASSES = {
    kind._SPELLING: kind.__name__
    for kind in _Singleton.__subclasses__()
    if issubclass(kind, FloatType)
}


class ComplexType(Type):
    @staticmethod
    def get(element_type: Type) -> ComplexType:
        if not isinstance(element_type, IntegerType | FloatType):
            raise TypeError(f"the parts of a complex are numbers, not {element_type!r}")
        return ComplexType._spelled(f"complex<{element_type}>", element_type.context)

    @property
    def element_type(self) -> Type:
        return self._part(self._parts[0])


class ShapedType(Type):
    """A tensor, vector or memref of known rank."""

    @staticmethod
    def get_dynamic_size() -> int:
        return _DYNAMIC

    @staticmethod
    def is_dynamic_size(size: int) -> bool:
        return size == _DYNAMIC

    @property
    def shape(self) -> list[int]:
        return list(self._parts[0])

    @property
    def rank(self) -> int:
        return len(self._parts[0])

    @property
    def element_type(self) -> Type:
        return self._part(self._parts[1])

    @property
    def has_static_shape(self) -> bool:
        return _DYNAMIC not in self.shape

    def get_dim_size(self, dim: int) -> int:
        return self.shape[dim]

    def is_dynamic_dim(self, dim: int) -> bool:
        return self.shape[dim] == _DYNAMIC


class RankedTensorType(ShapedType):
    @staticmethod
    def get(
        shape: Iterable[int],
        element_type: Type,
        encoding: _attributes.Attribute | None = None,
        loc: Location | None = None,
    ) -> RankedTensorType:
        context = expect(element_type, Type, "element_type").context
        sizes = [operator.index(size) for size in shape]
        if not all(0 <= size < 2**63 or size == _DYNAMIC for size in sizes):
            raise ValueError(f"the shape is {sizes}, but a size must be dynamic or at least 0")
        if encoding is not None:
            expect_in(context, encoding, _attributes.Attribute, "encoding")
        handle = context._handle.tensor_type(
            sizes, element_type._handle, None if encoding is None else encoding._handle
        )
        return RankedTensorType._wrap(context, handle)

    @property
    def encoding(self) -> _attributes.Attribute | None:
        handle = self._parts[2]
        return None if handle is None else _attributes.Attribute._wrap(self.context, handle)


class FunctionType(Type):
    @staticmethod
    def get(
        inputs: Iterable[Type], results: Iterable[Type], context: Context | None = None
    ) -> FunctionType:
        context = resolve_context(context)
        handle = context._handle.function_type(
            type_handles(context, inputs, "input"), type_handles(context, results, "result")
        )
        return FunctionType._wrap(context, handle)

    @property
    def inputs(self) -> list[Type]:
        return [self._part(handle) for handle in self._parts[0]]

    @property
    def results(self) -> list[Type]:
        return [self._part(handle) for handle in self._parts[1]]


def type_handles(context: Context, types: Iterable[object], what: str) -> list[Any]:
    return [expect_in(context, each, Type, f"{what} {i}")._handle for i, each in enumerate(types)]
