"""Ops, the base of their generated classes, and modules."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from .. import _mlir
from .._core import CompileError
from . import _blocks
from ._attributes import Attribute, DenseI32ArrayAttr, DictAttr, attribute_name
from ._checking import find_fault, module_bytecode, write_bytecode
from ._context import (
    Context,
    Location,
    Wrapper,
    expect,
    expect_in,
    resolve_context,
    resolve_location,
)
from ._types import Type, type_handles

# More than any `scf.index_switch` needs. MLIR aborts if it cannot allocate them.
_MAX_REGIONS = 65535

# The generated class of each op whose dialect has been imported.
VIEWS: dict[str, type[OpView]] = {}


def view(context: Context, handle: Any) -> Operation:
    return VIEWS.get(handle.name(), Operation)._new(context, handle)


def as_value(operand: object, what: str) -> _blocks.Value:
    """A value, or the only result of an op."""
    if isinstance(operand, Operation):
        return _only_result(operand)
    return expect(operand, _blocks.Value, what)


def _only_result(op: Operation) -> _blocks.Value:
    handles = op._handle.results()
    if len(handles) != 1:
        raise ValueError(f"this {op._handle.name()} has {len(handles)} results, not one")
    return _blocks.Value._wrap(op.context, handles[0])


class AttributeMap(Mapping[str, Attribute]):
    """An op's attributes by name, to read and to change."""

    def __init__(self, op: Operation) -> None:
        self._op = op

    def _handles(self) -> dict[str, Any]:
        return dict(self._op._handle.attributes().parts()[1])

    def __getitem__(self, name: str) -> Attribute:
        return Attribute._wrap(self._op.context, self._handles()[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._handles())

    def __len__(self) -> int:
        return len(self._handles())

    def __setitem__(self, name: str, value: Attribute) -> None:
        value = expect_in(self._op.context, value, Attribute, repr(name))
        self._op._handle.set_attribute(_changeable(name), value._handle)

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        self._op._handle.set_attribute(_changeable(name), None)


def _changeable(name: str) -> str:
    if attribute_name(name).replace("_", "").lower().endswith("segmentsizes"):
        raise ValueError(f"{name} follows from how the op was built, and cannot be changed")
    return name


class OperandList(Sequence["_blocks.Value"]):
    """An op's operands, to read and to replace."""

    def __init__(self, op: Operation) -> None:
        self._op = op

    def __len__(self) -> int:
        return len(self._op._handle.operands())

    def __getitem__(self, index: Any) -> Any:
        return _blocks.ValueList._wrap(self._op.context, self._op._handle.operands())[index]

    def __iter__(self) -> Iterator[_blocks.Value]:
        yield from self[:]

    def __setitem__(self, index: int, value: _blocks.Value) -> None:
        value = expect_in(self._op.context, value, _blocks.Value, "the operand")
        self._op._handle.set_operand(range(len(self))[index], value._handle)


def _create(
    name: str,
    results: Iterable[Type] | None,
    operands: Iterable[object],
    attributes: Mapping[str, Attribute] | None,
    successors: Iterable[_blocks.Block] | None,
    regions: int,
    location: Location,
    point: _blocks.InsertionPoint | None,
) -> Any:
    context = location.context
    if not 0 <= expect(regions, int, f"{name}: the number of regions") <= _MAX_REGIONS:
        raise ValueError(f"{name}: got {regions} regions, but the limit is {_MAX_REGIONS}")
    values = [
        expect_in(context, as_value(operand, what), _blocks.Value, what)._handle
        for i, operand in enumerate(operands)
        for what in [f"{name}: operand {i}"]
    ]
    blocks = [
        expect_in(context, block, _blocks.Block, f"{name}: a successor")._handle
        for block in successors or ()
    ]
    return _mlir.Operation.create(
        name,
        None if results is None else type_handles(context, results, f"{name}: result type"),
        values,
        DictAttr.get(attributes, context)._handle,
        blocks,
        regions,
        location._handle,
        None if point is None else point._handle,
    )


class Operation(Wrapper):
    """Any op. It keeps its module alive, and raises once it has been erased."""

    @staticmethod
    def create(
        name: str,
        results: Iterable[Type] | None = None,
        operands: Iterable[_blocks.Value] | None = None,
        attributes: Mapping[str, Attribute] | None = None,
        successors: Iterable[_blocks.Block] | None = None,
        regions: int = 0,
        loc: Location | None = None,
        ip: _blocks.InsertionPoint | bool | None = None,
        infer_type: bool = False,
    ) -> Operation:
        location, point = _blocks.resolve_place(loc, ip)
        types = None if infer_type else results or ()
        name = expect(name, str, "name")
        handle = _create(
            name, types, operands or (), attributes, successors, regions, location, point
        )
        return view(location.context, handle)

    @property
    def operation(self) -> Operation:
        """The op without the accessors of its generated class, which may hide these."""
        return Operation._new(self.context, self._handle)

    @property
    def opview(self) -> Operation:
        """The op with the accessors of its generated class."""
        return view(self.context, self._handle)

    @property
    def name(self) -> str:
        return str(self._handle.name())

    @property
    def location(self) -> Location:
        return Location._new(self.context, self._handle.location())

    @property
    def parent(self) -> Operation | None:
        block = self._handle.block()
        return None if block is None else view(self.context, block.owner())

    @property
    def attributes(self) -> AttributeMap:
        return AttributeMap(self)

    @property
    def operands(self) -> OperandList:
        return OperandList(self)

    @property
    def results(self) -> _blocks.ValueList:
        return _blocks.ValueList._wrap(self.context, self._handle.results())

    @property
    def result(self) -> _blocks.Value:
        return _only_result(self)

    @property
    def type(self) -> Type:
        """The type of the only result, so that an op can stand for that."""
        return _only_result(self).type

    @property
    def regions(self) -> tuple[_blocks.Region, ...]:
        return tuple(_blocks.Region(self, i) for i in range(self._handle.region_count()))

    @property
    def successors(self) -> tuple[_blocks.Block, ...]:
        return tuple(_blocks.Block._new(self.context, each) for each in self._handle.successors())

    def _outwards(self) -> Iterator[Any]:
        """The handles of this op and of those around it."""
        yield (handle := self._handle)
        while (block := handle.block()) is not None:
            yield (handle := block.owner())

    def verify(self) -> bool:
        """True, or `CompileError`."""
        faults = []
        # An op that needs its parent or a symbol is valid only inside a valid op.
        for handle in self._outwards():
            if (fault := find_fault(handle)) is None:
                return True
            faults.append(fault)
        raise CompileError(next((f for f in faults if "parent op" not in f), faults[0]))

    def erase(self) -> None:
        self._handle.erase()

    def move_before(self, other: Operation) -> None:
        _blocks.InsertionPoint(expect(other, Operation, "other")).insert(self)

    def move_after(self, other: Operation) -> None:
        _blocks.InsertionPoint.after(other).insert(self)

    def get_asm(
        self, *, enable_debug_info: bool = False, print_generic_op_form: bool = False
    ) -> str:
        """The text. It has the generic form if the IR around the op does not verify."""
        *_, root = self._outwards()
        is_generic = print_generic_op_form or find_fault(root) is not None
        return str(self._handle.text(is_generic, enable_debug_info))

    def __str__(self) -> str:
        return self.get_asm()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} at {self._handle.id():#x}>"


def _flatten(
    groups: Iterable[Any], kinds: Sequence[int] | None, context: Context
) -> tuple[list[Any], DenseI32ArrayAttr | None]:
    """The members of groups that are single (1), optional (0) or variadic (-1), and the sizes."""
    if kinds is None:
        return list(groups), None
    lists = [
        [] if group is None and kind != 1 else list(group) if kind == -1 else [group]
        for group, kind in zip(groups, kinds, strict=True)
    ]
    sizes = DenseI32ArrayAttr.get(map(len, lists), context)
    return [member for members in lists for member in members], sizes


class OpView(Operation):
    """The base of the classes in `einloom.dialects`."""

    OPERATION_NAME: ClassVar[str]
    _ODS_REGIONS: ClassVar[tuple[int, bool]] = (0, True)
    _ODS_OPERAND_SEGMENTS: ClassVar[Sequence[int] | None] = None
    _ODS_RESULT_SEGMENTS: ClassVar[Sequence[int] | None] = None

    def __init__(
        self,
        name: str,
        region_spec: tuple[int, bool],
        operand_kinds: Sequence[int] | None,
        result_kinds: Sequence[int] | None,
        *,
        attributes: dict[str, Any],
        results: Iterable[Any] | None,
        operands: Iterable[Any],
        successors: Iterable[_blocks.Block] | None,
        regions: int | None,
        loc: Location | None,
        ip: _blocks.InsertionPoint | bool | None,
    ) -> None:
        """What the generated constructors call."""
        location, point = _blocks.resolve_place(loc, ip)
        self.context = context = location.context
        operands, sizes = _flatten(operands, operand_kinds, context)
        if sizes is not None:
            attributes["operandSegmentSizes"] = sizes
        if results is not None:
            results, sizes = _flatten(results, result_kinds, context)
            if sizes is not None:
                attributes["resultSegmentSizes"] = sizes
        if regions is None:
            regions = region_spec[0]
        elif regions < region_spec[0]:
            raise ValueError(f"{name} needs at least {region_spec[0]} regions")
        self._handle = _create(
            name, results, operands, attributes, successors, regions, location, point
        )


class Module:
    """A program. Its memory is freed when nothing refers to it or into it."""

    operation: Operation

    def __init__(self) -> None:
        raise TypeError("a Module is made by Module.create or Module.parse")

    @staticmethod
    def _new(context: Context, handle: object) -> Module:
        self = object.__new__(Module)
        self.operation = Operation._new(context, handle)
        return self

    @staticmethod
    def create(loc: Location | None = None) -> Module:
        location = resolve_location(loc)
        return Module._new(location.context, _mlir.Operation.create_module(location._handle))

    @staticmethod
    def parse(asm: str | bytes, context: Context | None = None) -> Module:
        """Read text or bytecode. The compiler's process parses and verifies it first."""
        context = resolve_context(context)
        bytecode = module_bytecode(asm)
        try:
            return Module._new(context, _mlir.Operation.read_bytecode(context._handle, bytecode))
        except ValueError as error:
            raise CompileError(str(error)) from None

    @property
    def context(self) -> Context:
        return self.operation.context

    @property
    def body(self) -> _blocks.Block:
        return self.operation.regions[0].blocks[0]

    def _write_bytecode(self, write: Callable[[memoryview], object]) -> None:
        """`_bytecode` in pieces, each valid until `write` returns."""
        self.operation._handle.write_bytecode(write, True)

    def _bytecode(self) -> bytes:
        """What the compiler reads. It is the compiler that verifies it."""
        return write_bytecode(self.operation._handle, with_resource_data=True)

    def __str__(self) -> str:
        return str(self.operation)
