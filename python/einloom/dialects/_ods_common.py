"""What the modules that `mlir-tblgen` generates expect to import, and how they are loaded."""

import functools
import importlib
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from .. import ir
from ..ir import _operations
from ..ir._attribute_builders import AttrBuilder as AttrBuilder
from ..ir._context import resolve_location
from ..ir._operations import as_value as as_value


def get_default_loc_context(loc: ir.Location | None = None) -> ir.Context:
    return resolve_location(loc).context


def get_op_results_or_values(values: Any) -> list[Any]:
    return list(values.operation.results if isinstance(values, ir.Operation) else values)


def segmented_accessor(elements: Sequence[Any], sizes: Sequence[int], index: int) -> Sequence[Any]:
    start = sum(list(sizes)[:index])
    return elements[start : start + sizes[index]]


def equally_sized_accessor(
    elements: Sequence[Any], singles: int, groups: int, singles_before: int, groups_before: int
) -> tuple[int, int]:
    """The start and the size of one of several variadic groups that have one size."""
    size = (len(elements) - singles) // groups
    return singles_before + groups_before * size, size


def register(view: type[ir.OpView]) -> Any:
    """Make `view` the class that its op has when it is met in the IR."""
    _operations.VIEWS[view.OPERATION_NAME] = view
    return view


def _register_generated(view: Any) -> Any:
    generated = view.__init__

    # Generated code reads the `type` of an operand before anything has checked that.
    @functools.wraps(generated)
    def build(self: ir.OpView, *arguments: object, **options: object) -> None:
        try:
            generated(self, *arguments, **options)
        except AttributeError as error:
            if error.name != "type":
                raise
            raise TypeError(
                f"{view.OPERATION_NAME}: got a {type(error.obj).__name__} "
                "where a value or a typed attribute is expected"
            ) from None

    view.__init__ = build
    return register(view)


class _GeneratedCodesIR(SimpleNamespace):
    """`einloom.ir` as generated code sees it."""

    def __getattr__(self, name: str) -> Any:
        # The classes that are missing appear only in annotations.
        return getattr(ir, name, Any)


_cext = SimpleNamespace(
    ir=_GeneratedCodesIR(AttrBuilder=AttrBuilder, Dialect=object),
    globals=SimpleNamespace(register_traceback_file_exclusion=lambda path: None),
    register_dialect=lambda dialect: dialect,
    register_operation=lambda dialect: _register_generated,
)


class Generated:
    """The generated op classes, op functions and enums of a dialect."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        """Load them, and add them to the globals of the dialect's module."""
        package, _, self._dialect = namespace["__name__"].rpartition(".")
        self._members = {
            name: member
            for part in ("enums", "ops")
            for module in [importlib.import_module(f"{package}._{self._dialect}_{part}")]
            for name, member in vars(module).items()
            if not name.startswith("_") and getattr(member, "__module__", None) == module.__name__
        }
        namespace.update(self._members, __all__=sorted(self._members))

    def __getattr__(self, name: str) -> Any:
        if name not in self._members:
            raise AttributeError(f"the dialect {self._dialect} has no {name!r}")
        return self._members[name]

    @property
    def lookup(self) -> Callable[[str], Any]:
        """A module's `__getattr__`, which tells type checkers that it has more names."""
        return self.__getattr__
