"""The `tensor` dialect: making, slicing and reshaping tensors."""

import typing as _t

from .. import ir as _ir
from . import _ods_common

_generated = _ods_common.Generated(globals())
__getattr__ = _generated.lookup


@_ods_common.register
class EmptyOp(_generated.EmptyOp):  # type: ignore[misc,name-defined]
    """`EmptyOp(sizes, element_type)` with ints and values, or `EmptyOp(type, dynamic_sizes)`."""

    def __init__(
        self,
        sizes: _t.Any,
        element_type: _t.Any,
        *,
        encoding: _ir.Attribute | None = None,
        **options: _t.Any,
    ) -> None:
        if isinstance(sizes, _ir.Type):
            super().__init__(sizes, element_type, **options)
            return
        shape, dynamic = [], []
        for size in sizes:
            if isinstance(size, _ir.Value | _ir.Operation):
                dynamic.append(size)
                size = _ir.ShapedType.get_dynamic_size()
            shape.append(size)
        result = _ir.RankedTensorType.get(shape, element_type, encoding)
        super().__init__(result, dynamic, **options)


def empty(sizes: _t.Any, element_type: _t.Any, **options: _t.Any) -> _ir.Value:
    """The result of a new `EmptyOp`."""
    return _t.cast(_ir.Value, EmptyOp(sizes, element_type, **options).result)
