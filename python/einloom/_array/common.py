"""What makes a function of traced arrays also run eagerly, and the checks that many share."""

import functools
import inspect
import operator
from collections.abc import Callable, Sequence
from typing import Annotated, Any, ParamSpec, TypeAlias

from .._trace import sizes, values
from .._trace.jit import Jit
from .._trace.sizes import Shape
from .._trace.state import ACTIVE
from .sparse_numbers import sparse_result

# An array of any kind or a number. An eager call passes it at run time, and compiles for the rest.
Operand: TypeAlias = Annotated[Any, "operand"]
# An operand, but an int is compiled in, because its value decides the formula.
Exponent: TypeAlias = Annotated[Any, "exponent"]
Axes: TypeAlias = int | Sequence[int] | None
ShapeLike: TypeAlias = Any

P = ParamSpec("P")


def array_function(function: Callable[P, Any], elementwise: bool = False) -> Callable[P, Any]:
    """Build into the active trace, or else compile the one call."""
    compile_time: set[str | int] = set()
    run_time: set[str | int] = set()
    for position, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        by_name = parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD)
        if parameter.annotation is not Exponent:
            places = run_time if parameter.annotation is Operand else compile_time
            places.update([name] if by_name else [name, position])
    shortcut = sparse_result if elementwise else None
    eager = Jit(
        function, builtin=True, compile_time=compile_time, run_time=run_time, shortcut=shortcut
    )

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> Any:
        if (trace := ACTIVE.get()) is None:
            return eager(*args, **kwargs)
        with trace.at_user_line():
            return function(*args, **kwargs)

    call.__module__ = "einloom"
    vars(call)["_jit"] = eager  # for the plugins
    return call


def as_axis(function: str, axis: Any, rank: int) -> int:
    if not hasattr(axis, "__index__"):
        raise TypeError(f"{function}: the axis is {axis!r}, but must be an int")
    if not -rank <= axis < rank:
        raise _AxisError(f"{function}: the axis is {axis}, but there are {rank} dimensions")
    return operator.index(axis) % rank


def as_axes(function: str, axes: Axes, rank: int) -> list[int]:
    """Distinct axes from 0, where None means all."""
    if axes is None:
        return list(range(rank))
    found = [as_axis(function, axis, rank) for axis in as_list(axes)]
    if len(set(found)) < len(found):
        raise ValueError(f"{function}: the axes {axes} name one twice")
    return found


def as_list(items: Any) -> list[Any]:
    return list(items) if isinstance(items, tuple | list) else [items]


def as_shape(function: str, shape: ShapeLike) -> Shape:
    dims = tuple(sizes.as_dim(size, f"{function}: a size") for size in as_list(shape))
    if len(dims) > values.MAX_RANK:
        raise ValueError(f"{function}: got {len(dims)} sizes, but the limit is {values.MAX_RANK}")
    for size in dims:
        sizes.require(size, ValueError, f"{function}: the size {{}} is negative", size)
    return dims


def replaced(items: Sequence[Any], position: int, *others: Any) -> list[Any]:
    """`items` with any number of `others` in place of one."""
    return [*items[:position], *others, *items[position + 1 :]]


class _AxisError(ValueError, IndexError):
    """Both, as in NumPy."""
