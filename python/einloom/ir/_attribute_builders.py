"""Turns the Python values that builders take for attributes into attributes."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from ._affine import AffineMap
from ._attributes import (
    AffineMapAttr,
    ArrayAttr,
    Attribute,
    BoolAttr,
    DenseI32ArrayAttr,
    DenseI64ArrayAttr,
    DictAttr,
    FlatSymbolRefAttr,
    IntegerAttr,
    StringAttr,
    TypeAttr,
)
from ._context import Context
from ._elements import DenseElementsAttr
from ._types import Type

Builder = Callable[..., Attribute]


def _integer(type: str) -> Builder:
    return lambda value, context: IntegerAttr.get(Type.parse(type, context), value)


def _array_of(element: Builder) -> Builder:
    def build(values: Any, context: Context) -> Attribute:
        return ArrayAttr.get(
            [each if isinstance(each, Attribute) else element(each, context) for each in values],
            context,
        )

    return build


def _enum(mnemonic: str) -> Builder:
    return lambda case, context: Attribute.parse(f"#linalg.{mnemonic}<{case}>", context)


def _affine_map(value: AffineMap, context: Context) -> Attribute:
    return AffineMapAttr.get(value)


def _unnamed(value: Any, context: Context) -> Attribute:
    """ODS has no name for the kind of a function's type, nor for that of strides."""
    if isinstance(value, Type):
        return TypeAttr.get(value, context)
    return _steps(value, context)


def _steps(values: Any, context: Context) -> Attribute:
    """The strides or dilations of a convolution."""
    steps = list(DenseI64ArrayAttr.get([values] if np.ndim(values) == 0 else values, context))
    if not all(step > 0 for step in steps):
        raise ValueError(f"strides and dilations must be positive, but got {steps}")
    return DenseElementsAttr.get(np.array(steps, np.int64), context=context)


class AttrBuilder:
    """Builders by the name that ODS has for a kind of attribute. Generated enums add theirs."""

    _builders: ClassVar[dict[str, Builder]] = {
        "AffineMapArrayAttr": _array_of(_affine_map),
        "AffineMapAttr": _affine_map,
        "ArrayAttr": ArrayAttr.get,
        "BoolAttr": BoolAttr.get,
        "DenseI32ArrayAttr": DenseI32ArrayAttr.get,
        "DenseI64ArrayAttr": DenseI64ArrayAttr.get,
        "DictArrayAttr": _array_of(DictAttr.get),
        "DimensionAttr": _integer("index"),
        "FlatSymbolRefAttr": FlatSymbolRefAttr.get,
        "I32Attr": _integer("i32"),
        "I64Attr": _integer("i64"),
        "I64BitSetArrayAttr": _array_of(_integer("i64")),
        "I64BitSetAttr": _integer("i64"),
        "IndexAttr": _integer("index"),
        "IndexListArrayAttr": _array_of(_array_of(_integer("i64"))),
        "IteratorTypeArrayAttr": _array_of(_enum("iterator_type")),
        "LevelAttr": _integer("index"),
        "StrAttr": StringAttr.get,
        "SymbolNameAttr": StringAttr.get,
        "TypeAttr": TypeAttr.get,
    }

    @classmethod
    def contains(cls, kind: str) -> bool:
        return kind in cls._builders or kind.startswith("anonymous_")

    @classmethod
    def get(cls, kind: str) -> Builder:
        return cls._builders.get(kind, _unnamed)


def register_attribute_builder(kind: str) -> Callable[[Builder], Builder]:
    return lambda builder: AttrBuilder._builders.setdefault(kind, builder)


_NAMED_OP_BUILDERS: dict[str, Builder] = {
    "cast": _enum("type_fn"),
    "dilations": _steps,
    "dimensions": DenseI64ArrayAttr.get,
    "indexing_maps": _array_of(_affine_map),
    "kind": _enum("elementwise_kind"),
    "permutation": DenseI64ArrayAttr.get,
    "strides": _steps,
}


def named_op_attributes(values: Mapping[str, Any], context: Context) -> dict[str, Attribute]:
    """The attributes of one of linalg's named ops, by their own names."""
    attributes = dict(values)
    for name, value in values.items():
        if not isinstance(value, Attribute):
            if name not in _NAMED_OP_BUILDERS:
                raise TypeError(f"no named op has an attribute {name!r}")
            attributes[name] = _NAMED_OP_BUILDERS[name](value, context)
    return attributes
