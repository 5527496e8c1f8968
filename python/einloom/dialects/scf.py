"""The `scf` dialect: loops and branches."""

import typing as _t

from .. import ir as _ir
from . import _ods_common

_generated = _ods_common.Generated(globals())
__getattr__ = _generated.lookup


@_ods_common.register
class ForOp(_generated.ForOp):  # type: ignore[misc,name-defined]
    """A loop, with a body whose arguments are the index and the carried values."""

    def __init__(
        self,
        lower_bound: _ir.Value,
        upper_bound: _ir.Value,
        step: _ir.Value,
        iter_args: _t.Iterable[_ir.Value] | None = None,
        **options: _t.Any,
    ) -> None:
        carried = _ods_common.get_op_results_or_values(() if iter_args is None else iter_args)
        types = [_ods_common.as_value(value, "scf.for: a carried value").type for value in carried]
        super().__init__(types, lower_bound, upper_bound, step, carried, **options)
        self.region.blocks.append(self.lowerBound.type, *types)

    @property
    def body(self) -> _ir.Block:
        return _t.cast(_ir.Block, self.region.blocks[0])

    @property
    def induction_variable(self) -> _ir.Value:
        return self.body.arguments[0]

    @property
    def inner_iter_args(self) -> _t.Sequence[_ir.Value]:
        return self.body.arguments[1:]


@_ods_common.register
class IfOp(_generated.IfOp):  # type: ignore[misc,name-defined]
    """A branch, with its blocks."""

    def __init__(
        self,
        cond: _ir.Value,
        results_: _t.Iterable[_ir.Type] = (),
        *,
        has_else: bool = False,
        **options: _t.Any,
    ) -> None:
        super().__init__(results_, cond, **options)
        self.thenRegion.blocks.append()
        if has_else:
            self.elseRegion.blocks.append()

    @property
    def then_block(self) -> _ir.Block:
        return _t.cast(_ir.Block, self.thenRegion.blocks[0])

    @property
    def else_block(self) -> _ir.Block | None:
        return next(iter(self.elseRegion), None)
