"""`einloom.grad`."""

from collections.abc import Sequence
from typing import Any

from .._dtypes import Kind, kind_of
from .._trace import apply, loops, sizes, terms
from .._trace.jit import Jit
from .._trace.state import current
from .._trace.values import Traced
from .call import as_function, name_of, split
from .program import Program
from .signature import Dynamic, Type


def grad(f: Any, argnums: int | Sequence[int] = 0) -> Jit:
    """The gradient of a function with one real scalar result, as an `einloom.jit` function.

    `argnums` is the position of the argument that varies, or several, which gives a tuple. Each
    gradient has the type and shape of its argument, and for a sparse one its pattern.
    """
    positions = tuple(argnums) if isinstance(argnums, tuple | list) else argnums
    if any(
        type(n) is not int for n in (positions if isinstance(positions, tuple) else [positions])
    ):
        raise TypeError(f"grad: argnums is {argnums!r}, but must be an int or a tuple of ints")
    return Jit(_Gradient(as_function(f), positions))


class _Gradient:
    """Runs in a trace. It traces the function apart, and splices in what the compiler makes."""

    def __init__(self, function: Any, argnums: Any) -> None:
        self._primal = function
        self._argnums = argnums
        self._name = name_of(function)
        self.__name__ = self.__qualname__ = f"grad_{self._name}"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        args = tuple(int(x) if isinstance(x, sizes.Size) else x for x in args)
        call, operands = split(self._primal, args, kwargs)
        arrays = [apply.as_array(x, f"{self._name}: an argument") for x in operands]
        dynamic: dict[str, sizes.Dim] = {}
        program = call.program(tuple(_type_of(x, dynamic) for x in arrays), current().narrow)
        for name in program.pinned:
            int(dynamic[name])  # which pins it here too
        self._check_result(program)

        flat: list[Traced] = []
        places = []  # of each operand's values
        for x in arrays:
            flat += [x] if x._format is None else [x, x.values]
            places.append(len(flat) - 1)
        chosen = self._chosen(args, arrays)
        wrt = tuple(sorted({places[each] for each in chosen}))
        backward = program.vjp(wrt, (0,))
        result = program(*flat)[0] if len(flat) in backward.inputs else None
        seed = loops.fill((), terms.Number(1, program.results[0].dtype))
        found = dict(zip(wrt, backward(*backward.pick([*flat, result, seed])), strict=True))

        gradients = [_like(arrays[each], found[places[each]]) for each in chosen]
        is_several = isinstance(self._argnums, tuple) or isinstance(
            args[self._argnums], tuple | list
        )
        return tuple(gradients) if is_several else gradients[0]

    def _check_result(self, program: Program) -> None:
        results = program.results
        if len(results) == 1 and not results[0].shape and kind_of(results[0].dtype) is Kind.FLOAT:
            return
        found = f"{len(results)} results"
        if len(results) == 1:
            found = f"a {results[0].dtype} array of shape {results[0].shape}".replace("None", "?")
        raise TypeError(f"grad: {self._name} gives {found}, but must give one real float scalar")

    def _chosen(self, args: Sequence[Any], arrays: Sequence[Traced]) -> list[int]:
        """The operands that `argnums` names."""
        chosen: list[int] = []
        for number in self._argnums if isinstance(self._argnums, tuple) else [self._argnums]:
            if not -len(args) <= number < len(args):
                raise TypeError(
                    f"grad: argnums has {number}, but {self._name} got {len(args)} arguments by "
                    "position"
                )
            position = number % len(args)
            first, end = (
                len(split(self._primal, args[:n], {})[1]) for n in (position, position + 1)
            )
            dtypes = [x._dtype for x in arrays[first:end]]
            if not dtypes or any(kind_of(each) < Kind.FLOAT for each in dtypes):
                raise TypeError(
                    f"grad: argument {position} of {self._name} is "
                    f"{', '.join(dtypes) or repr(args[position])}, but only floats and complex "
                    "numbers have gradients"
                )
            chosen += range(first, end)
        return chosen


def _type_of(x: Traced, dynamic: dict[str, sizes.Dim]) -> Type:
    """Sizes that are the same get one name, under which they go into `dynamic`."""

    def declared(size: sizes.Dim) -> int | Dynamic:
        hint = sizes.hint(size)
        # A trace takes a size with a hint to be 2 or more.
        if isinstance(size, int) or (hint is not None and not sizes.at_least(size, 2)):
            return int(size)
        known = (name for name, other in dynamic.items() if sizes.is_same(size, other))
        name = next(known, repr(size) if hint is None else f"size {len(dynamic)}")
        dynamic[name] = size
        return Dynamic(name, hint)

    return Type(tuple(map(declared, x.shape)), x._dtype, x._weak, x._format)


def _like(x: Traced, gradient: Traced) -> Traced:
    if not x._weak:
        current().requested.add(x._dtype)
    if x._format is None:
        return Traced(gradient._value, gradient._dtype, x.shape)
    sparse: Traced = x.with_values(gradient)
    return sparse
