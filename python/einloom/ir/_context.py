"""Contexts and locations, and the defaults that `with` blocks set."""

from __future__ import annotations

from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self, TypeVar

from .. import _mlir

if TYPE_CHECKING:
    from ._blocks import InsertionPoint


class Defaults(NamedTuple):
    """What the innermost `with` block gives to the calls that do not say."""

    context: Context
    location: Location | None
    insertion_point: InsertionPoint | None
    outer: Defaults | None
    block: Scoped | None = None  # whose `with` this is


DEFAULTS = ContextVar[Defaults | None]("einloom.ir defaults", default=None)


class Scoped:
    """Something that a `with` block makes the default, along with its context."""

    _FIELD: ClassVar[str]
    context: Context

    def __enter__(self) -> Self:
        outer = DEFAULTS.get()
        inherits = outer is not None and outer.context is self.context
        base = outer if outer and inherits else Defaults(self.context, None, None, None)
        changes: dict[str, Any] = {self._FIELD: self, "outer": outer, "block": self}
        DEFAULTS.set(base._replace(**changes))
        return self

    def __exit__(self, raised: type[BaseException] | None, *details: object) -> None:
        defaults = DEFAULTS.get()
        # Ctrl-C may have cut the entry or the exit of an inner block short.
        while raised and defaults and defaults.block is not self:
            defaults = defaults.outer
        if defaults is None or defaults.block is not self:
            raise ValueError(f"this {type(self).__name__} is not the innermost one entered")
        DEFAULTS.set(defaults.outer)


class _Current:
    """The class attribute `current`: the default that is in force."""

    def __get__(self, instance: object, owner: type[Scoped]) -> Any:
        return getattr(DEFAULTS.get(), owner._FIELD, None)


class Context(Scoped):
    """Holds types and attributes. Objects of two contexts never mix."""

    _FIELD = "context"
    current = _Current()

    def __init__(self) -> None:
        self._handle = _mlir.Context()

    @property
    def context(self) -> Context:  # type: ignore[override]
        return self


def resolve_context(context: Context | None) -> Context:
    """The given context, or else the current one."""
    if context is None:
        if (defaults := DEFAULTS.get()) is None:
            raise ValueError("there is no context: pass context=, or use `with ir.Context():`")
        return defaults.context
    return expect(context, Context, "context")


class _HasContext(Protocol):
    @property
    def context(self) -> Context: ...


T = TypeVar("T")
InContext = TypeVar("InContext", bound=_HasContext)


def expect(value: object, kind: type[T], what: str) -> T:
    """`value`, if it is a `kind`."""
    if not isinstance(value, kind):
        raise TypeError(f"{what} is of type {type(value).__name__}, but must be {kind.__name__}")
    return value


def expect_in(context: Context, value: object, kind: type[InContext], what: str) -> InContext:
    """`value`, if it is a `kind` of `context`."""
    checked = expect(value, kind, what)
    if checked.context is not context:
        raise ValueError(f"{what} belongs to another context")
    return checked


class Wrapper:
    """An MLIR object. Two wrappers of one object are equal."""

    context: Context
    _handle: Any

    @classmethod
    def _new(cls, context: Context, handle: object) -> Self:
        self = object.__new__(cls)
        self.context = context
        self._handle = handle
        return self

    def __init__(self) -> None:
        raise TypeError(f"{type(self).__name__} is not made by calling the class")

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Wrapper)
            and type(self._handle) is type(other._handle)
            and self._handle.id() == other._handle.id()
        )

    def __hash__(self) -> int:
        return hash(self._handle.id())

    def __str__(self) -> str:
        return str(self._handle.text())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self})"


class Interned(Wrapper):
    """A type or an attribute. Its class is the most specific one that fits it."""

    _CLASSES: ClassVar[dict[str, type[Any]]] = {}
    _parts: tuple[Any, ...]

    def __init_subclass__(cls) -> None:
        Interned._CLASSES.setdefault(cls.__name__, cls)

    def __init__(self, other: Interned) -> None:
        """Check that `other` is of this class."""
        if not self.isinstance(expect(other, Interned, "the argument")):
            raise ValueError(f"{other} is not a {type(self).__name__}")
        vars(self).update(vars(other))

    @classmethod
    def _wrap(cls, context: Context, handle: Any) -> Self:
        name, *parts = handle.parts()
        self: Self = cls._CLASSES[cls._refine(name, handle)]._new(context, handle)
        self._parts = tuple(parts)
        return self

    @staticmethod
    def _refine(name: str, handle: Any) -> str:
        return name

    @classmethod
    def isinstance(cls, other: object) -> bool:
        return isinstance(other, cls)


class Location(Wrapper, Scoped):
    """Where an op comes from, for error messages."""

    _FIELD = "location"
    current = _Current()

    @staticmethod
    def unknown(context: Context | None = None) -> Location:
        context = resolve_context(context)
        return Location._new(context, context._handle.parse_attribute("loc(unknown)"))

    @staticmethod
    def file(filename: str, line: int, col: int, context: Context | None = None) -> Location:
        context = resolve_context(context)
        name = expect(filename, str, "filename").encode(errors="backslashreplace")
        return Location._new(context, context._handle.file_location(name, line, col))

    @staticmethod
    def name(
        name: str, childLoc: Location | None = None, context: Context | None = None
    ) -> Location:
        context = resolve_context(context)
        child = expect_in(context, childLoc or Location.unknown(context), Location, "childLoc")
        return Location._new(context, context._handle.name_location(name, child._handle))


def resolve_location(loc: Location | None, context: Context | None = None) -> Location:
    """The given location, or else the current one, or else an unknown one."""
    if loc is not None:
        expect(loc, Location, "loc")
        return expect_in(context or loc.context, loc, Location, "loc")
    context = resolve_context(context)
    defaults = DEFAULTS.get()
    if defaults and defaults.location and defaults.context is context:
        return defaults.location
    return Location.unknown(context)
