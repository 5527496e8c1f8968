"""The `arith` dialect: constants, arithmetic, comparisons and casts."""

import typing as _t

from .. import ir as _ir
from . import _ods_common

_generated = _ods_common.Generated(globals())
__getattr__ = _generated.lookup


@_ods_common.register
class ConstantOp(_generated.ConstantOp):  # type: ignore[misc,name-defined]
    """`ConstantOp(attribute)`, or `ConstantOp(type, number or array)`."""

    def __init__(self, result: _t.Any = None, value: _t.Any = None, **options: _t.Any) -> None:
        if result is None or value is None:
            super().__init__(result if value is None else value, **options)
            return
        if isinstance(value, _ir.Attribute):
            attribute = value
        elif isinstance(result, _ir.ShapedType) and isinstance(value, int | float | complex):
            attribute = _ir.DenseElementsAttr.get_splat(result, value)
        elif isinstance(result, _ir.ShapedType):
            attribute = _ir.DenseElementsAttr.get(value, type=result)
        elif isinstance(result, _ir.FloatType):
            attribute = _ir.FloatAttr.get(result, value)
        else:
            attribute = _ir.IntegerAttr.get(result, value)
        super().__init__(attribute, results=[result], **options)

    @classmethod
    def create_index(cls, value: int, **options: _t.Any) -> "ConstantOp":
        context = _ods_common.get_default_loc_context(options.get("loc"))
        return cls(_ir.IndexType.get(context), value, **options)

    @property
    def literal_value(self) -> int | float:
        value = self.value
        if not isinstance(value, _ir.IntegerAttr | _ir.FloatAttr):
            raise ValueError(f"the constant is of type {value.type}, which is not a number's")
        return value.value


def constant(result: _t.Any = None, value: _t.Any = None, **options: _t.Any) -> _ir.Value:
    """The result of a new `ConstantOp`."""
    return _t.cast(_ir.Value, ConstantOp(result, value, **options).result)
