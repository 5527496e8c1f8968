"""Values, blocks and regions, and the place where new ops go."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from types import GenericAlias
from typing import Any, Self, SupportsIndex, overload

from . import _operations
from ._context import (
    DEFAULTS,
    Context,
    Location,
    Scoped,
    Wrapper,
    _Current,
    expect,
    expect_in,
    resolve_location,
)
from ._types import Type, type_handles


class Value(Wrapper):
    """An op's result or a block's argument."""

    __class_getitem__: Any = classmethod(GenericAlias)

    @staticmethod
    def _wrap(context: Context, handle: Any) -> Value:
        return (OpResult if handle.is_result() else BlockArgument)._new(context, handle)

    @property
    def type(self) -> Type:
        return Type._wrap(self.context, self._handle.type())

    @property
    def owner(self) -> _operations.Operation | Block:
        raise NotImplementedError

    def replace_all_uses_with(self, other: Value) -> None:
        self._handle.replace_uses(expect_in(self.context, other, Value, "the value")._handle)


class OpResult(Value):
    @property
    def owner(self) -> _operations.Operation:
        return _operations.view(self.context, self._handle.place()[0])

    @property
    def result_number(self) -> int:
        return int(self._handle.place()[1])

    def __str__(self) -> str:
        return f"result {self.result_number} of {self.owner._handle.name()} : {self.type}"


class BlockArgument(Value):
    @property
    def owner(self) -> Block:
        return Block._new(self.context, self._handle.place()[0])

    @property
    def arg_number(self) -> int:
        return int(self._handle.place()[1])

    def __str__(self) -> str:
        return f"argument {self.arg_number} : {self.type}"


class ValueList(tuple[Value, ...]):
    """The values that a list had when it was asked for."""

    @classmethod
    def _wrap(cls, context: Context, handles: Iterable[Any]) -> Self:
        return cls(Value._wrap(context, handle) for handle in handles)

    @overload
    def __getitem__(self, index: SupportsIndex) -> Value: ...
    @overload
    def __getitem__(self, index: slice) -> ValueList: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Value | ValueList:
        if isinstance(index, slice):
            return ValueList(super().__getitem__(index))
        return super().__getitem__(index)

    @property
    def types(self) -> list[Type]:
        return [value.type for value in self]


class Block(Wrapper):
    @staticmethod
    def create_at_start(
        parent: Region, arg_types: Iterable[Type] = (), arg_locs: Iterable[Location] | None = None
    ) -> Block:
        """The entry block of a region that has none."""
        if len(expect(parent, Region, "parent").blocks) > 0:
            raise ValueError("the region has an entry block already")
        return parent.blocks.append(*arg_types, arg_locs=arg_locs)

    @property
    def owner(self) -> _operations.Operation:
        return _operations.view(self.context, self._handle.owner())

    @property
    def region(self) -> Region:
        return Region(self.owner, self._handle.region())

    @property
    def arguments(self) -> ValueList:
        return ValueList._wrap(self.context, self._handle.arguments())

    @property
    def operations(self) -> tuple[_operations.Operation, ...]:
        return tuple(_operations.view(self.context, op) for op in self._handle.operations())

    def add_argument(self, type: Type, loc: Location | None = None) -> Value:
        type = expect_in(self.context, type, Type, "the type")
        location = resolve_location(loc, self.context)
        return Value._wrap(self.context, self._handle.add_argument(type._handle, location._handle))

    def append(self, operation: _operations.Operation) -> None:
        """Move an op to the end of this block."""
        InsertionPoint(self).insert(operation)

    def __iter__(self) -> Iterator[_operations.Operation]:
        return iter(self.operations)

    def __str__(self) -> str:
        return "\n".join(map(str, self))


class Region:
    """The blocks of one region of an op."""

    def __init__(self, owner: _operations.Operation, index: int) -> None:
        self.owner = expect(owner, _operations.Operation, "owner")
        self._index = index

    @property
    def blocks(self) -> BlockList:
        return BlockList(self)

    def __iter__(self) -> Iterator[Block]:
        handles = self.owner._handle.blocks(self._index)
        return (Block._new(self.owner.context, handle) for handle in handles)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Region) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.owner, self._index))


class BlockList:
    def __init__(self, region: Region) -> None:
        self._region = region

    def __iter__(self) -> Iterator[Block]:
        return iter(self._region)

    def __len__(self) -> int:
        return len(list(self._region))

    def __getitem__(self, index: int) -> Block:
        return list(self._region)[index]

    def append(self, *arg_types: Type, arg_locs: Iterable[Location] | None = None) -> Block:
        """Add a block with arguments of these types."""
        owner = self._region.owner
        context = owner.context
        types = type_handles(context, arg_types, "argument")
        given = [None] * len(types) if arg_locs is None else list(arg_locs)
        locations = [resolve_location(loc, context) for loc in given]
        if len(locations) != len(types):
            raise ValueError(f"got {len(locations)} locations for {len(types)} arguments")
        handle = owner._handle.append_block(self._region._index)
        for type, location in zip(types, locations, strict=True):
            handle.add_argument(type, location._handle)
        return Block._new(context, handle)


class InsertionPoint(Scoped):
    """The end of a block, or the place before an op."""

    _FIELD = "insertion_point"
    current = _Current()

    def __init__(self, where: Block | _operations.Operation) -> None:
        self.ref_operation: _operations.Operation | None = None
        if isinstance(where, _operations.Operation):
            if (handle := where._handle.block()) is None:
                raise ValueError(f"this {where._handle.name()} is in no block")
            self.ref_operation, where = where, Block._new(where.context, handle)
        self.block = expect(where, Block, "the place")
        self.context = where.context

    @staticmethod
    def at_block_begin(block: Block) -> InsertionPoint:
        operations = expect(block, Block, "block").operations
        return InsertionPoint(operations[0] if operations else block)

    @staticmethod
    def after(operation: _operations.Operation) -> InsertionPoint:
        block = InsertionPoint(expect(operation, _operations.Operation, "the op")).block
        operations = block.operations
        rest = operations[operations.index(operation) + 1 :]
        return InsertionPoint(rest[0] if rest else block)

    @property
    def _handle(self) -> tuple[Any, Any]:
        before = self.ref_operation
        return self.block._handle, None if before is None else before._handle

    def insert(self, operation: _operations.Operation) -> None:
        """Move an op here."""
        operation = expect_in(self.context, operation, _operations.Operation, "the op")
        operation._handle.move(self._handle)


def resolve_place(
    loc: Location | None, ip: InsertionPoint | bool | None
) -> tuple[Location, InsertionPoint | None]:
    """Where a new op comes from and where it goes. `ip=False` leaves it detached."""
    if ip is None and (defaults := DEFAULTS.get()):
        ip = defaults.insertion_point
    if ip is None or ip is False:
        return resolve_location(loc), None
    point = expect(ip, InsertionPoint, "ip")
    return resolve_location(loc, point.context), point
