"""A function with its compile-time arguments, and its program for each list of operand types."""

from __future__ import annotations

import contextlib
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from typing import Any

from .. import _core, _library, _source
from .._dtypes import Kind, as_dtype, kind_of
from .._interop import from_dlpack
from .._sparse.parts import parts_of
from .._trace import eager, promotion
from .._trace.jit import Jit
from .program import Program
from .signature import Dynamic, Type

# Forgetting a program costs a trace, and a look into the disk cache.
_MAX_REMEMBERED = 256

Types = tuple[Type, ...]

# A `Jit` holds its own calls, so that they go when it does.
_module_calls: OrderedDict[Hashable, Call] = OrderedDict()


def as_function(function: Any) -> Jit | _core.Function:
    """What `Call` takes, for any function of Einloom or one that can be traced."""
    if isinstance(function, Jit | _core.Function):
        return function
    if not callable(function):
        raise TypeError(f"the argument is {function!r}, but a function of Einloom was expected")
    return eager.BY_BUILTIN.get(function) or getattr(function, "_jit", None) or Jit(function)


def name_of(function: Jit | _core.Function) -> str:
    return function.__name__ if isinstance(function, Jit) else function.name


def split(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Call, list[Any]]:
    """The call and its run-time operands."""
    function = as_function(function)
    if isinstance(function, Jit):
        operands, key = function._split(args, kwargs)
        return Call.of(function, key), operands
    if kwargs:
        raise TypeError(f"{function.name} got the unexpected keyword {next(iter(kwargs))!r}")
    return Call.of(function, None), list(args)


def type_of(operand: Any) -> Type:
    """The type of a number, an array or a sparse object."""
    if type(operand) in (bool, int, float, complex):
        return Type((), promotion.of_number(operand), weak=True)
    if (parts := parts_of(operand)) is not None:
        return Type(parts.shape, as_dtype(parts.values.dtype).name, format=parts.format)
    array = operand if hasattr(operand, "dtype") else from_dlpack(operand)
    return Type(tuple(array.shape), as_dtype(array.dtype).name)


def _remember(table: OrderedDict[Any, Any], key: Hashable, value: Any) -> Any:
    value = table.setdefault(key, value)
    if len(table) > _MAX_REMEMBERED:
        table.popitem(last=False)
    return value


class Call:
    def __init__(self, function: Jit | _core.Function, key: Hashable) -> None:
        self.function = function
        self.key = key
        self.name = name_of(function)
        self._programs = OrderedDict[Hashable, Program]()
        self._adapted = OrderedDict[Hashable, Program]()
        self._common: dict[Hashable, list[list[int | None]]] = {}

    @staticmethod
    def of(function: Any, key: Hashable) -> Call:
        function = as_function(function)
        calls, place = _module_calls, function
        if isinstance(function, Jit):
            calls, place = vars(function).setdefault("_calls", OrderedDict()), key
        call: Call = calls.get(place) or _remember(calls, place, Call(function, key))
        return call

    def __reduce__(self) -> tuple[Any, ...]:
        return Call.of, (self.function, self.key)

    def program(self, types: Types, narrow: bool = False) -> Program:
        """The program for operands of these types. With `narrow`, default types have 32 bits."""
        if (program := self._programs.get((types, narrow))) is None:
            if isinstance(self.function, Jit):
                program = self._trace(self.function, types, narrow)
            else:
                program = self._compiled(self.function, types)
            _remember(self._programs, (types, narrow), program)
        return program

    def adapted(self, types: Types) -> Program:
        """A program for these static types, with those sizes dynamic that have varied so far."""
        if (program := self._adapted.get(types)) is not None:
            return program
        family = tuple(type._replace(shape=(len(type.shape),)) for type in types)
        before: Any = self._common.get(family) or [type.shape for type in types]
        common = [
            [old if old == new else None for old, new in zip(then, now.shape, strict=True)]
            for then, now in zip(before, types, strict=True)
        ]
        general = tuple(map(_generalized, range(len(types)), types, common))
        if general != types:
            # With plain ints the function works, or raises as a first call would.
            with contextlib.suppress(Exception):
                program = self.program(general)
        program = program or self.program(types)
        self._common[family] = common
        _remember(self._adapted, types, program)
        return program

    def _trace(self, function: Jit, types: Types, narrow: bool) -> Program:
        """Sizes that Python reads as numbers become static, and the function runs again."""
        pinned: set[str] = set()
        while True:
            count = len(pinned)
            parameters = tuple(_pin(type, pinned) for type in types)
            try:
                module, is_sequence = function._trace_split(self.key, parameters, narrow, pinned)
            except Exception:
                if len(pinned) == count:
                    raise
            if len(pinned) == count:
                break
        source = _library.Program(_source.of_module(module), function="main")
        return Program.of(self.name, source).made_for(self, types, pinned, is_sequence)

    def _compiled(self, function: _core.Function, types: Types) -> Program:
        source = function._resolver.program
        if source is None:
            raise TypeError(
                f"{self.name} comes from einloom.load, so it has only machine code and cannot be "
                "differentiated or traced; use einloom.compile on its source"
            )
        declared = _library.signature(function._resolver.kernel).arguments
        if len(types) != len(declared):
            raise TypeError(f"{self.name} takes {len(declared)} arguments, but got {len(types)}")
        for position, (type, expected) in enumerate(zip(types, declared, strict=True)):
            _check(f"{self.name}: argument {position}", type, expected)
        program = Program.of(self.name, source._replace(targets=()))
        return program.made_for(self, types, (), len(program.outputs) != 1)


def _generalized(position: int, type: Type, common: Sequence[int | None]) -> Type:
    """Sizes of 0 and 1 stay static, since they broadcast."""
    sizes: Any = type.shape
    shape = tuple(
        Dynamic(f"{position}.{axis}", size) if kept is None and size > 1 else size
        for axis, (size, kept) in enumerate(zip(sizes, common, strict=True))
    )
    return type._replace(shape=shape)


def _pin(type: Type, pinned: set[str]) -> Type:
    def settled(size: Any) -> Any:
        return size.hint if isinstance(size, Dynamic) and size.name in pinned else size

    return type._replace(shape=tuple(map(settled, type.shape)))


def _check(role: str, type: Type, expected: _library.OperandType) -> None:
    is_integer = kind_of(type.dtype) in (Kind.SIGNED, Kind.UNSIGNED)
    is_twin = expected.signless and is_integer and type.dtype.lstrip("u") == expected.dtype
    if not (type.dtype == expected.dtype or type.weak or is_twin):
        raise TypeError(f"{role} has the type {type.dtype}, but {expected.dtype} is needed")
    if (type.format is None) != (expected.format is None):
        kinds = ("dense", "sparse") if type.format is None else ("sparse", "dense")
        raise TypeError(f"{role} is {kinds[0]}, but must be {kinds[1]}")
    if len(type.shape) != len(expected.shape) or any(
        isinstance(size, int) and wanted not in (None, size)
        for size, wanted in zip(type.shape, expected.shape, strict=True)
    ):
        wanted = str(expected.shape).replace("None", "?")
        raise ValueError(f"{role} has the shape {type.shape}, but {wanted} is needed")
