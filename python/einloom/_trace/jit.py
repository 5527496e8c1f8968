"""`einloom.jit`, and the choice of a program for each call.

Each set of compile-time arguments has a dispatcher in the extension, which finds the kernel of a
warm call. It asks `Resolver` only for operands that none of its kernels fits.
"""

import contextlib
import functools
import inspect
import itertools
import sys
import types
import weakref
from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any

import numpy as np

from .. import _core, _library, _source, ir
from .._dtypes import as_dtype
from .._interop import stand_in
from .._operations import NARROW
from .._plugins import Detour
from .._sparse import formats
from .._sparse.formats import Format
from .._sparse.parts import parts_of
from .._specialize import MAX_SPECIALISED, Choice, History, Operand
from . import apply, arguments, promotion
from .arguments import ARRAY_TYPES, OPERAND, Spec
from .program import ARGUMENT, Body, Dynamic, Parameter, Tracer
from .sizes import MAX_RUN_TIME_INT
from .state import ACTIVE
from .values import MAX_RANK, Symbolic, Traced

# Forgetting either costs a trace and a look into the disk cache.
_MAX_KEYS = 256
_MAX_REMEMBERED_CALLS = 64

_STAGES = ("kernels", "loops", "llvm", "asm")

# Each function under its `_token`, since a framework's graph can name one only by a string.
LIVE = weakref.WeakValueDictionary[str, "Jit"]()
_serials = itertools.count()


class Resolver:
    """Traces and compiles a function for one set of compile-time arguments."""

    def __init__(self, tracer: Tracer, body: Body) -> None:
        self._tracer = tracer
        self._body = body
        self._history = History()
        self._first: dict[Hashable, Sequence[Operand]] = {}
        self._varied: dict[Hashable, tuple[set[str], int]] = {}  # and how often they have grown
        self._choices = OrderedDict[Hashable, Choice]()
        self.returns_sequence = False

    def __call__(self, _: None, described: Sequence[Any], dtype: object, narrow: bool) -> Choice:
        # A 64-bit `out` asks for that width.
        narrow = narrow and dtype not in NARROW
        # A call that fails a kernel's guard comes here each time.
        call = (narrow, *described)
        if (choice := self._choices.get(call)) is None:
            choice = self._choices[call] = self._choose([Operand(*x) for x in described], narrow)
            if len(self._choices) > _MAX_REMEMBERED_CALLS:
                self._choices.popitem(last=False)
        return choice

    def _choose(self, operands: Sequence[Operand], narrow: bool) -> Choice:
        family = (narrow, *((x.dtype, len(x.shape), x.is_number, x.format) for x in operands))
        # At once, or each thread that comes during the first trace would think itself first.
        first = self._first.setdefault(family, operands)
        differs = {
            _size_name(position, axis): size != then.shape[axis]
            for position, (then, now) in enumerate(zip(first, operands, strict=True))
            for axis, size in enumerate(now.shape)
        }
        before, growths = self._varied.get(family, (set(), 0))
        varied = before | {name for name in differs if differs[name]}
        growths += varied != before
        if growths == MAX_SPECIALISED:
            varied = set(differs)
        try:
            module, parameters = self._trace(operands, varied, narrow)
        except BaseException:
            if first is operands:
                self._first.pop(family, None)
            raise
        self._varied[family] = varied, growths
        shapes = [tuple(s if isinstance(s, int) else None for s in p.shape) for p in parameters]
        layouts = self._history.layouts(family, operands, shapes)
        program = _library.Program(_source.of_module(module), function="main", layouts=layouts)
        del module  # with its copy of the constants
        library = _library.load(program, _library.current_settings())
        return Choice(library.kernels["main"], library)

    def _trace(
        self, operands: Sequence[Operand], varied: set[str], narrow: bool
    ) -> tuple[ir.Module, list[Parameter]]:
        """Trace with as many of the varied sizes dynamic as the function allows."""
        try:
            return self._trace_unread(operands, varied, narrow)
        except Exception:
            if not varied:
                raise
        # With plain ints the function works, or raises as a first call would.
        traced = self._trace_unread(operands, set(), narrow)
        # So it needs some size to be an int. That must not hold back the others.
        allowed: set[str] = set()
        for name in sorted(varied):
            with contextlib.suppress(Exception):
                traced = self._trace_unread(operands, allowed | {name}, narrow)
                allowed.add(name)
        return traced

    def _trace_unread(
        self, operands: Sequence[Operand], varied: set[str], narrow: bool
    ) -> tuple[ir.Module, list[Parameter]]:
        """Trace with those of the varied sizes dynamic that Python does not read as numbers."""
        while True:
            parameters = [_parameter(i, operand, varied) for i, operand in enumerate(operands)]
            pinned: set[str] = set()
            try:
                module, is_sequence = self._tracer.run(
                    "main", self._body, parameters, narrow, pinned
                )
            except Exception:
                if not pinned:
                    raise
            else:
                if not pinned:
                    self.returns_sequence = is_sequence
                    return module, parameters
            varied = varied - pinned


def _is_list_of_ints(value: object) -> bool:
    """Whether it is a NumPy array that may stand for a shape, axes or the widths of a border."""
    return isinstance(value, np.ndarray) and value.dtype.kind in "iu" and value.size <= 2 * MAX_RANK


def _size_name(position: int, axis: int) -> str:
    return f"{position}.{axis}"


def _parameter(position: int, operand: Operand, varied: set[str]) -> Parameter:
    """Sizes of 0 and 1 stay static: they broadcast, and the dispatcher keeps them apart."""
    shape = tuple(
        Dynamic(name, size) if (name := _size_name(position, axis)) in varied and size > 1 else size
        for axis, size in enumerate(operand.shape)
    )
    format = operand.format and Format.of(operand.format)
    return Parameter(shape, operand.dtype, operand.is_number, format)


def _declared(position: int, operand: Any) -> Parameter:
    if isinstance(operand, Spec):
        shape = tuple(Dynamic(size) if isinstance(size, str) else size for size in operand.shape)
        format = operand.format and formats.parse(operand.format, shape, "Spec: format", 32)
        return Parameter(shape, operand.dtype.name, format=format)
    if (parts := parts_of(operand, f"lower: argument {position}")) is not None:
        return Parameter(parts.shape, as_dtype(parts.values.dtype).name, format=parts.format)
    if type(operand) in (int, float, complex):
        return Parameter((), promotion.of_number(operand), weak=True)
    tensor = stand_in(operand, f"lower: argument {position}", writing=False).tensor
    return Parameter(tensor.shape, tensor.dtype.name)


def _body(function: Callable[..., Any], key: Hashable) -> Body:
    def body(traced: Sequence[object]) -> object:
        positional, keywords = arguments.join_call(key, traced)
        return function(*positional, **keywords)

    return body


class Jit:
    """A function that is traced, and compiled into fused kernels, when it is first called."""

    __name__ = "kernel"

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        builtin: bool = False,
        compile_time: Collection[str | int] = (),
        run_time: Collection[str | int] = (),
        shortcut: Callable[["Jit", Hashable, Sequence[Any]], Any] | None = None,
    ) -> None:
        """A `builtin` has no line of the user's.

        Numbers passed at the names and positions in `compile_time` are constants, even floats
        and short arrays of ints.
        Those at the ones in `run_time` are operands, even ints.
        `shortcut` serves a call that has more than arrays, unless it gives None.
        """
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._tracer = Tracer(located=not builtin)
        self._compile_time = compile_time
        self._run_time = run_time
        self._shortcut = shortcut
        self._entries = OrderedDict[Hashable, tuple[_core.Function, Resolver]]()
        self._token = str(next(_serials))
        LIVE[self._token] = self

    def __call__(self, /, *args: Any, out: object = None, **kwargs: Any) -> Any:
        if ACTIVE.get() is not None:
            return self._inline(args, kwargs, out)
        if not kwargs and len(args) - 1 not in self._compile_time:
            for each in args:
                if type(each) not in ARRAY_TYPES:
                    break
            else:
                return self._call_split(len(args), args, out)
        operands, key = self._split(args, kwargs)
        result = self._shortcut(self, key, operands) if self._shortcut and out is None else None
        return self._call_split(key, operands, out) if result is None else result

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> Any:
        """By name where that leads here, as after a decorator, and else by its function."""
        name = getattr(self._function, "__qualname__", "")
        found: Any = sys.modules.get(self.__module__)
        for part in name.split("."):
            found = getattr(found, part, None)
        return name if found is self else (jit, (self._function,))

    def __repr__(self) -> str:
        return f"<einloom.jit function {self.__name__}>"

    def lower(self, /, *args: Any, **kwargs: Any) -> ir.Module:
        """The function as MLIR, for arguments in which a `Spec` may stand for an array."""
        bound = inspect.signature(self._function).bind(*args, **kwargs)
        operands: list[Any] = []
        keys = tuple(arguments.split(x, operands) for x in (*bound.args, *bound.kwargs.values()))
        return self._lower_split((keys, tuple(bound.kwargs)), operands, name=self.__name__)[0]

    def emit(self, stage: str, /, *args: Any, **kwargs: Any) -> str:
        """What the compiler makes of `lower(...)`: "kernels", "loops", "llvm" or "asm"."""
        if stage not in _STAGES:
            raise ValueError(f"emit: stage is {stage!r}, but must be one of {_STAGES}")
        return _library.emit(self.lower(*args, **kwargs)._bytecode(), stage).decode()

    def _split(self, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[list[Any], Hashable]:
        """The run-time operands of a call, and a key for all else."""
        operands: list[Any] = []
        keys: list[Hashable] = []
        for place, each in (*enumerate(args), *kwargs.items()):
            if type(each) is int and place in self._run_time and abs(each) <= MAX_RUN_TIME_INT:
                operands.append(each)
                keys.append(OPERAND)
            elif place in self._compile_time and _is_list_of_ints(each):
                keys.append(arguments.split(each.tolist(), operands))
            else:
                keys.append(arguments.split(each, operands, place not in self._compile_time))
        if Spec in map(type, operands):
            raise TypeError(f"{self.__name__}: a Spec has no values; pass it to lower()")
        if not kwargs and keys.count(OPERAND) == len(keys):
            return operands, len(keys)
        return operands, (tuple(keys), tuple(kwargs))

    def _call_split(self, key: Hashable, operands: Sequence[Any], out: object = None) -> Any:
        dispatcher, resolver = self._entries.get(key) or self._add_entry(key)
        result = dispatcher(*operands) if out is None else dispatcher(*operands, out=out)
        if type(result) is Detour:
            args, kwargs = arguments.join_call(key, operands)
            return result(self, args, kwargs if out is None else {**kwargs, "out": out})
        if resolver.returns_sequence and type(result) is not tuple:
            return () if result is None else (result,)
        return result

    def _lower_split(
        self, key: Hashable, operands: Sequence[Any], narrow: bool = False, name: str = "main"
    ) -> tuple[ir.Module, bool]:
        """The module, and whether the function returns a sequence."""
        parameters = [_declared(position, operand) for position, operand in enumerate(operands)]
        return self._trace_split(key, parameters, narrow, name=name)

    def _trace_split(
        self,
        key: Hashable,
        parameters: Sequence[Parameter],
        narrow: bool = False,
        pinned: set[str] | None = None,
        name: str = "main",
    ) -> tuple[ir.Module, bool]:
        return self._tracer.run(name, _body(self._function, key), parameters, narrow, pinned)

    def _add_entry(self, key: Hashable) -> tuple[_core.Function, Resolver]:
        resolver = Resolver(self._tracer, _body(self._function, key))
        name = self.__name__.encode(errors="replace").decode()
        dispatcher = _core.Function(name, resolver, False)
        entry = self._entries.setdefault(key, (dispatcher, resolver))
        if len(self._entries) > _MAX_KEYS:
            self._entries.popitem(last=False)
        return entry

    def _inline(self, args: Sequence[Any], kwargs: dict[str, Any], out: object) -> Any:
        """A call from another traced function becomes part of that one."""
        if out is not None:
            raise TypeError(
                f"{self.__name__}: out= cannot be traced; pass it to the outer function"
            )

        def enter(value: object) -> object:
            if isinstance(value, Symbolic) and not isinstance(value, Traced):
                return value
            if not arguments.is_array(value):
                return value
            return apply.as_array(value, f"{self.__name__}: an argument")._copy(ARGUMENT)

        return self._function(*map(enter, args), **{k: enter(v) for k, v in kwargs.items()})


def jit(function: Callable[..., Any], /) -> Jit:
    """Compile a function of arrays. Calls take `out=`, and `lower` gives its MLIR.

    Arrays, floats and NumPy's scalars are run-time arguments. The function is traced anew for each
    value of the others, such as ints, bools, strings, tuples and None.
    """
    if not callable(function):
        raise TypeError(f"jit: the argument is {function!r}, but a function was expected")
    return Jit(function)
