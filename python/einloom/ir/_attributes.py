"""The plain attributes. Those that hold tensors are in _elements.py."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Iterable, Iterator, Mapping
from typing import ClassVar, NamedTuple, Self

from .._core import CompileError
from . import _types
from ._affine import AffineMap
from ._checking import checked_text
from ._context import Context, Interned, Location, expect, expect_in, resolve_context


class Attribute(Interned):
    @staticmethod
    def parse(asm: str, context: Context | None = None) -> Attribute:
        context = resolve_context(context)
        text = checked_text(asm)
        try:
            return Attribute._wrap(context, context._handle.parse_attribute(text))
        except ValueError as error:
            raise CompileError(f"cannot parse the attribute {error}") from None

    @property
    def type(self) -> _types.Type:
        """The type of the value, or `none`."""
        return _types.Type._wrap(self.context, self._handle.type())


def integer_width(type: _types.Type) -> int:
    if isinstance(type, _types.IndexType):
        return 64
    if isinstance(type, _types.IntegerType) and type.width > 0:
        return type.width
    raise TypeError(f"the type is {type!r}, but must be an integer type or index")


def integer_bits(type: _types.Type, value: int) -> int:
    """The bits of `value` in `type`. A signless type takes either sign's range."""
    width = integer_width(type)
    half = 1 << width - 1
    low, high = -half, half
    if isinstance(type, _types.IntegerType) and not type.is_signed:
        low, high = (0 if type.is_unsigned else low), 2 * half
    number = operator.index(value)
    if not low <= number < high:
        raise ValueError(f"{number} does not fit {type}")
    return number % (1 << width)


def real_number(value: object) -> float:
    if isinstance(value, str | bytes) or not hasattr(value, "__float__"):
        raise TypeError(f"the value is {value!r}, but must be a real number")
    if isinstance(value, numbers.Complex) and not isinstance(value, numbers.Real):
        raise TypeError(f"the value is {value!r}, but must be real")
    return float(value)


class IntegerAttr(Attribute):
    @staticmethod
    def get(type: _types.Type, value: int) -> IntegerAttr:
        digits = f"{integer_bits(type, value):x}"
        handle = type.context._handle.integer(type._handle, integer_width(type), digits)
        return IntegerAttr._wrap(type.context, handle)

    @property
    def value(self) -> int:
        return int(self._parts[0], 16)

    def __int__(self) -> int:
        return int(self.value)


class BoolAttr(IntegerAttr):
    @staticmethod
    def get(value: bool, context: Context | None = None) -> BoolAttr:  # type: ignore[override]
        bit = _types.IntegerType.get_signless(1, context)
        return BoolAttr(IntegerAttr.get(bit, expect(value, bool, "the value")))

    @property
    def value(self) -> bool:
        return bool(super().value)

    def __bool__(self) -> bool:
        return self.value


class FloatAttr(Attribute):
    @staticmethod
    def get(type: _types.Type, value: float, loc: Location | None = None) -> FloatAttr:
        context = expect(type, _types.FloatType, "the type").context
        return FloatAttr._wrap(context, context._handle.real(type._handle, real_number(value)))

    @staticmethod
    def get_f32(value: float, context: Context | None = None) -> FloatAttr:
        return FloatAttr.get(_types.F32Type.get(context), value)

    @staticmethod
    def get_f64(value: float, context: Context | None = None) -> FloatAttr:
        return FloatAttr.get(_types.F64Type.get(context), value)

    @property
    def value(self) -> float:
        return float(self._parts[0])

    def __float__(self) -> float:
        return self.value


class StringAttr(Attribute):
    @staticmethod
    def get(value: str | bytes, context: Context | None = None) -> StringAttr:
        context = resolve_context(context)
        data = value if isinstance(value, bytes) else expect(value, str, "the value").encode()
        return StringAttr._wrap(context, context._handle.string(data))

    @property
    def value(self) -> str:
        return self.value_bytes.decode()

    @property
    def value_bytes(self) -> bytes:
        return bytes(self._parts[0])


class UnitAttr(Attribute):
    @staticmethod
    def get(context: Context | None = None) -> UnitAttr:
        return UnitAttr(Attribute.parse("unit", context))


class TypeAttr(Attribute):
    @staticmethod
    def get(value: _types.Type, context: Context | None = None) -> TypeAttr:
        context = context or expect(value, _types.Type, "the value").context
        handle = expect_in(context, value, _types.Type, "the value")._handle
        return TypeAttr._wrap(context, context._handle.type_attribute(handle))

    @property
    def value(self) -> _types.Type:
        return _types.Type._wrap(self.context, self._parts[0])


class AffineMapAttr(Attribute):
    @staticmethod
    def get(affine_map: AffineMap) -> AffineMapAttr:
        expect(affine_map, AffineMap, "the map")
        return AffineMapAttr._wrap(affine_map.context, affine_map._handle)

    @property
    def value(self) -> AffineMap:
        return AffineMap._new(self.context, self._handle)


class SymbolRefAttr(Attribute):
    @staticmethod
    def get(symbols: Iterable[str], context: Context | None = None) -> SymbolRefAttr:
        context = resolve_context(context)
        path = [expect(symbol, str, "a symbol") for symbol in symbols]
        if isinstance(symbols, str) or not path or not all(path):
            raise ValueError(f"symbols is {symbols!r}, but must be a list of at least one name")
        return SymbolRefAttr(Attribute._wrap(context, context._handle.symbol(path)))

    @property
    def value(self) -> list[str]:
        return list(self._parts[0])


class FlatSymbolRefAttr(SymbolRefAttr):
    @staticmethod
    def get(  # type: ignore[override]
        value: str, context: Context | None = None
    ) -> FlatSymbolRefAttr:
        reference = SymbolRefAttr.get([value], context)
        return FlatSymbolRefAttr._wrap(reference.context, reference._handle)

    @property
    def value(self) -> str:  # type: ignore[override]
        return str(self._parts[0][0])


class ArrayAttr(Attribute):
    @staticmethod
    def get(attributes: Iterable[Attribute], context: Context | None = None) -> ArrayAttr:
        context = resolve_context(context)
        handles = [
            expect_in(context, attribute, Attribute, f"element {i}")._handle
            for i, attribute in enumerate(attributes)
        ]
        return ArrayAttr._wrap(context, context._handle.array(handles))

    def __len__(self) -> int:
        return len(self._parts[0])

    def __getitem__(self, index: int) -> Attribute:
        return Attribute._wrap(self.context, self._parts[0][operator.index(index)])

    def __iter__(self) -> Iterator[Attribute]:
        return (self[i] for i in range(len(self)))

    def __add__(self, more: Iterable[Attribute]) -> ArrayAttr:
        return ArrayAttr.get([*self, *more], self.context)


class _IntegerArrayAttr(Attribute):
    _WIDTH: ClassVar[int]

    @classmethod
    def get(cls, values: Iterable[int], context: Context | None = None) -> Self:
        context = resolve_context(context)
        integers = [operator.index(value) for value in values]
        bound = 1 << cls._WIDTH - 1
        if not all(-bound <= integer < bound for integer in integers):
            raise ValueError(f"{integers} does not fit {cls._WIDTH} bits")
        return cls._wrap(context, context._handle.integer_array(cls._WIDTH, integers))

    def __len__(self) -> int:
        return len(self._parts[0])

    def __getitem__(self, index: int) -> int:
        return int(self._parts[0][index])

    def __iter__(self) -> Iterator[int]:
        return map(int, self._parts[0])


class DenseI32ArrayAttr(_IntegerArrayAttr):
    _WIDTH = 32


class DenseI64ArrayAttr(_IntegerArrayAttr):
    _WIDTH = 64


class NamedAttribute(NamedTuple):
    name: str
    attr: Attribute


class DictAttr(Attribute):
    """Attributes by name. An int picks a `NamedAttribute`, in the order of the names."""

    @staticmethod
    def get(
        value: Mapping[str, Attribute] | None = None, context: Context | None = None
    ) -> DictAttr:
        context = resolve_context(context)
        handles = {
            attribute_name(name): expect_in(context, entry, Attribute, repr(name))._handle
            for name, entry in dict(value or {}).items()
        }
        return DictAttr._wrap(context, context._handle.dictionary(handles))

    def __len__(self) -> int:
        return len(self._parts[0])

    def __contains__(self, name: object) -> bool:
        return name in self._parts[0]

    def __getitem__(self, key: str | int) -> Attribute | NamedAttribute:
        return list(self)[key] if isinstance(key, int) else self._get(key)

    def __iter__(self) -> Iterator[NamedAttribute]:
        return (NamedAttribute(name, self._get(name)) for name in self._parts[0])

    def _get(self, name: str) -> Attribute:
        return Attribute._wrap(self.context, self._parts[0][name])


def attribute_name(name: object) -> str:
    if not (checked := expect(name, str, "an attribute's name")):
        raise ValueError("an attribute's name must not be empty")
    return checked
