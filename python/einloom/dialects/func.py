"""The `func` dialect: functions and calls."""

import typing as _t

from .. import ir as _ir
from . import _ods_common

_generated = _ods_common.Generated(globals())
__getattr__ = _generated.lookup


@_ods_common.register
class FuncOp(_generated.FuncOp):  # type: ignore[misc,name-defined]
    """A function, whose `type` is a `FunctionType` or a pair of inputs and results."""

    def __init__(
        self, name: str, type: _t.Any, *, visibility: str | None = None, **options: _t.Any
    ) -> None:
        context = _ods_common.get_default_loc_context(options.get("loc"))
        if isinstance(type, tuple | list):
            inputs, results = type
            type = _ir.FunctionType.get(inputs, results, context)
        if not isinstance(type, _ir.Attribute):
            type = _ir.TypeAttr.get(type, context)
        super().__init__(name, type, **{"sym_visibility": visibility, **options})

    @property
    def name(self) -> _ir.StringAttr:
        return _ir.StringAttr(self.sym_name)

    @property
    def type(self) -> _ir.FunctionType:
        return _ir.FunctionType(self.function_type.value)

    @property
    def is_external(self) -> bool:
        return len(self.body.blocks) == 0

    @property
    def entry_block(self) -> _ir.Block:
        if self.is_external:
            raise IndexError(f"the function {self.name} has no body: call add_entry_block()")
        return _t.cast(_ir.Block, self.body.blocks[0])

    @property
    def arguments(self) -> _t.Sequence[_ir.Value]:
        return self.entry_block.arguments

    def add_entry_block(self, arg_locs: _t.Iterable[_ir.Location] | None = None) -> _ir.Block:
        return _ir.Block.create_at_start(self.body, self.type.inputs, arg_locs)

    def _get_dictionaries(self, name: str, count: int) -> _ir.ArrayAttr:
        empty = _ir.ArrayAttr.get([_ir.DictAttr.get({}, self.context)] * count, self.context)
        return _ir.ArrayAttr(self.attributes.get(name, empty))

    def _set_dictionaries(self, name: str, dictionaries: _t.Iterable[_t.Any]) -> None:
        build = _ods_common.AttrBuilder.get("DictArrayAttr")
        self.attributes[name] = build(dictionaries, self.context)

    @property
    def arg_attrs(self) -> _ir.ArrayAttr:
        """A dictionary for each argument."""
        return self._get_dictionaries("arg_attrs", len(self.type.inputs))

    @arg_attrs.setter
    def arg_attrs(self, dictionaries: _t.Iterable[_t.Any]) -> None:
        self._set_dictionaries("arg_attrs", dictionaries)

    @arg_attrs.deleter
    def arg_attrs(self) -> None:
        del self.attributes["arg_attrs"]

    @property
    def result_attrs(self) -> _ir.ArrayAttr:
        """A dictionary for each result."""
        return self._get_dictionaries("res_attrs", len(self.type.results))

    @result_attrs.setter
    def result_attrs(self, dictionaries: _t.Iterable[_t.Any]) -> None:
        self._set_dictionaries("res_attrs", dictionaries)


@_ods_common.register
class CallOp(_generated.CallOp):  # type: ignore[misc,name-defined]
    """`CallOp(function, operands)`, or `CallOp(result_types, name, operands)`."""

    def __init__(self, *arguments: _t.Any, **options: _t.Any) -> None:
        if arguments and isinstance(function := arguments[0], FuncOp):
            arguments = (function.type.results, function.name.value, *arguments[1:])
        super().__init__(*arguments, **options)
