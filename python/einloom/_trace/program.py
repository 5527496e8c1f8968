"""Runs a function once on traced arrays, which gives a module."""

import contextvars
import traceback
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .. import _core, ir
from .._sparse.formats import Format
from ..dialects import func
from . import apply, contractions, loops, promotion, sizes, state, values
from .constants import Constants
from .sizes import Dim
from .state import Trace
from .values import Traced

ARGUMENT = "an argument, which only out= may write to"

Body = Callable[[list[Traced | Dim]], object]


class Dynamic(NamedTuple):
    """A size that the program reads from its arguments. Those of one name are equal."""

    name: str
    hint: int | None = None


class Parameter(NamedTuple):
    shape: tuple[int | Dynamic, ...]
    dtype: str
    weak: bool = False
    format: Format | None = None


class Tracer:
    """Traces one function, as often as its calls need."""

    def __init__(self, *, located: bool) -> None:
        self._constants = Constants()
        self._located = located

    def run(
        self,
        name: str,
        body: Body,
        parameters: Sequence[Parameter],
        narrow: bool = False,
        pinned: set[str] | None = None,
    ) -> tuple[ir.Module, bool]:
        """The module, and whether `body` returned a sequence.

        The names of the sizes that Python reads are added to `pinned`, even if it then raises.
        """
        # Leaving a context of its own is one step, which Ctrl-C cannot cut short.
        return contextvars.copy_context().run(self._run, name, body, parameters, narrow, pinned)

    def _run(
        self,
        name: str,
        body: Body,
        parameters: Sequence[Parameter],
        narrow: bool,
        pinned: set[str] | None,
    ) -> tuple[ir.Module, bool]:
        with ir.Context(), ir.Location.unknown():
            module = ir.Module.create()
            function = func.FuncOp(name, ([], []), ip=ir.InsertionPoint(module.body))
            trace = Trace(function, self._constants, narrow=narrow, located=self._located)
            state.ACTIVE.set(trace)
            _core.TRACER.set(contractions)
            try:
                with ir.InsertionPoint(trace.body):
                    arguments = _declare(trace, parameters)
                    returned = body([_as_seen(i, x) for i, x in enumerate(arguments)])
                    _define(function, arguments, _as_results(returned))
            except (TypeError, ValueError, IndexError) as error:
                _name_user_line(error)
                raise
            finally:
                self._constants.forget_dead()
                if pinned is not None:
                    pinned.update(trace.pinned)
            trace.finish()
        return module, isinstance(returned, tuple | list)


def _declare(trace: Trace, parameters: Sequence[Parameter]) -> list[Traced]:
    named: dict[str, Dim] = {}
    arguments = []
    for position, (shape, dtype, weak, format) in enumerate(parameters):
        pattern = [size if isinstance(size, int) else None for size in shape]
        value = trace.body.add_argument(values.tensor_type(pattern, dtype, format))
        dims: list[Dim] = []
        for axis, size in enumerate(shape):
            if isinstance(size, int):
                dims.append(size)
                continue
            own = sizes.of_argument(size.name, value, axis, size.hint)
            dims.append(named.setdefault(size.name, own))
            message = f"the size {size.name!r} is".replace("{}", "{ }")
            message += f" {{}}, but axis {axis} of argument {position} is {{}}"
            sizes.require_same(dims[-1], own, message)
        arguments.append(Traced(value, dtype, dims, weak))
    return arguments


def _as_seen(position: int, argument: Traced) -> Traced | Dim:
    """A Python int computes as a dynamic size does, with its range checked in the call."""
    if argument._weak and argument._dtype == "int64":
        return sizes.of_int(f"argument {position}", argument._value)
    return argument._copy(ARGUMENT)


def _as_results(returned: object) -> list[Traced]:
    several = isinstance(returned, tuple | list)
    items: Any = returned if several else [] if returned is None else [returned]
    results = [apply.as_array(item, f"result {i}") for i, item in enumerate(items)]
    requested = state.current().requested
    return [
        x if x._dtype in requested and not x._weak else loops.cast(x, promotion.default(x._dtype))
        for x in results
    ]


def _define(function: func.FuncOp, arguments: list[Traced], results: list[Traced]) -> None:
    func.ReturnOp([result._value for result in results])
    inputs, outputs = ([x._value.type for x in side] for side in (arguments, results))
    function.function_type = ir.TypeAttr.get(ir.FunctionType.get(inputs, outputs))
    function.arg_attrs, function.result_attrs = (
        [{"loom.dtype": ir.StringAttr.get(x._dtype)} for x in side] for side in (arguments, results)
    )


def _name_user_line(error: Exception) -> None:
    """Add to one of our messages the line of the traced function that it is about."""
    frames = list(traceback.walk_tb(error.__traceback__))
    theirs = [(frame, line) for frame, line in frames if not state.is_ours(frame)]
    if theirs and state.is_ours(frames[-1][0]) and len(error.args) == 1:
        frame, line = theirs[-1]
        if f"{frame.f_code.co_filename}:{line}" not in str(error):
            error.args = (f"{error}{state.describe_line(frame, line)}",)
