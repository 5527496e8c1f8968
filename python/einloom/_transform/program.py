"""Programs, and the transformations that give one from another.

At the boundary of a program, a sparse operand is two arguments: a sparse tensor that stands for its
pattern alone, and a dense vector of values. A sparse result is its values, after its pattern if no
argument has that. So all that is differentiated or batched is dense.
"""

from __future__ import annotations

import json
import os
import weakref
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from .. import _core, _library, _source
from .._forks import cached_property
from .._module import Module
from .._trace.state import ACTIVE
from .signature import Signature, Type, is_inexact

T = TypeVar("T")
Positions = tuple[int, ...]
# A method of `Program` and its arguments.
Step = tuple[Any, ...]

_live: weakref.WeakValueDictionary[str, Program] = weakref.WeakValueDictionary()
# By their sources, since a function is traced more often than it gives new IR.
_origins: weakref.WeakValueDictionary[object, Program] = weakref.WeakValueDictionary()


class Output(NamedTuple):
    """A result of the user's function, among those of its program."""

    values: int
    # For a sparse one, the argument that has its pattern, or the result if `is_new`.
    pattern: int | None = None
    is_new: bool = False


class Sharding(NamedTuple):
    """A way to run on pieces: the axis that is cut, how pieces combine, or None for a whole."""

    arguments: tuple[int | None, ...]
    results: tuple[int | str | None, ...]


def find(digest: str) -> Program | None:
    """A program with this digest, if one exists in this process."""
    return _live.get(digest)


def _run(source: _library.Program, passes: str) -> tuple[_library.Program, dict[str, Any]]:
    output = _library.transform(source.source, passes, source.function, source.source_name)
    line, _, bytecode = output.partition(b"\n")
    description = json.loads(line)
    name = os.fsdecode(bytes.fromhex(description["name"]))
    return _library.Program(_source.of_bytes(bytecode), function=name), description


def _listed(option: str, positions: Iterable[int]) -> str:
    text = ",".join(str(int(position)) for position in positions)
    return f"{option}={text}" if text else ""


class Program:
    """One function in IR, which never changes. Programs with the same code are equal."""

    # These are known only for a program of `Call`.
    call: Any = None
    types: tuple[Type, ...] = ()  # what it was made for
    pinned: frozenset[str] = frozenset()  # the sizes among those that Python read as numbers
    returns_sequence = False

    def __init__(self, name: str, source: _library.Program, description: dict[str, Any]) -> None:
        self.name = name
        self.source = source
        self.digest: str = description["digest"]
        self.signature = Signature(description)
        self.arguments = self.signature.arguments
        self.results = self.signature.results
        self.inexact_results = tuple(i for i, x in enumerate(self.results) if is_inexact(x))
        self.outputs = tuple(map(Output, range(len(self.results))))
        # Which of the operands that a transformation offers it takes.
        self.inputs: Positions = tuple(description.get("loom.inputs", range(len(self.arguments))))
        self.steps: tuple[Step, ...] = ()
        self._origin: Program | None = None
        self._derived: dict[Step, Program] = {}
        _live[self.digest] = self

    @staticmethod
    def of(name: str, source: _library.Program) -> Program:
        """The program of the function that `source` names."""
        key = (name, _library.digest(source.source), source.function, source.source_name)
        if (program := _origins.get(key)) is None:
            program = Program(name, source, _run(source, "")[1])
            if any(operand.format for operand in (*program.arguments, *program.results)):
                program = program._with_values_apart()
            _origins[key] = program
        return program

    def made_for(
        self, call: Any, types: tuple[Type, ...], pinned: Iterable[str], is_sequence: bool
    ) -> Program:
        """This program as one call sees it. Other calls share its code and its derivatives."""
        view = object.__new__(Program)
        vars(view).update(vars(self), _shared=self, call=call)
        view.types, view.pinned, view.returns_sequence = types, frozenset(pinned), is_sequence
        return view

    @property
    def origin(self) -> Program:
        """The program from which `steps` lead here."""
        return self._origin or self

    @cached_property
    def _function(self) -> _core.Function:
        resolver = Module(self.source)[self.source.function]._resolver
        return _core.Function(self.name.encode(errors="replace").decode(), resolver)

    @property
    def kernel(self) -> _core.Kernel:
        """The code for row-major arguments."""
        kernel: _core.Kernel = self._function._resolver.kernel
        return kernel

    def __call__(self, *arguments: Any, out: object = None) -> tuple[Any, ...]:
        if ACTIVE.get() is not None:
            from .inlining import inline

            return inline(self, arguments)
        results = self._function(*arguments, out=out)
        return results if type(results) is tuple else () if results is None else (results,)

    def result_shapes(self, shapes: Sequence[Any], *args: Any, **kwargs: Any) -> list[Any]:
        """See `Signature`. The shape of a pattern ends with its number of entries."""
        return self.signature.result_shapes(shapes, *args, **kwargs)

    def pick(self, offered: Sequence[T]) -> list[T]:
        """The arguments of a derivative, among the operands that it is offered."""
        return [offered[position] for position in self.inputs]

    def normalized(self) -> Program:
        """The same computation as one function."""
        return self if self.steps else self._derive(("normalized",))

    def saving(self, wrt: Positions) -> Program:
        """This program, with further results if they spare its derivatives costly work."""
        passes = f"loom-save-intermediates{{{_listed('wrt', wrt)}}}"
        saving = self._derive(("saving", wrt), passes)
        return saving if len(saving.results) > len(self.results) else self

    def keeping(self, results: Positions) -> Program:
        """With only these results."""
        return self._derive(("keeping", results), f"loom-sweep{{{_listed('results', results)}}}")

    def padded(self, patterns: Positions) -> Program:
        """The values on these patterns may be followed by more, and those of results then are."""
        shared = [x for x in self.outputs if not x.is_new and x.pattern in patterns]
        options = (
            _listed("patterns", patterns),
            _listed("results", (x.values for x in shared)),
            _listed("sources", (x.pattern or 0 for x in shared)),
        )
        passes = f"loom-pad-values{{{' '.join(filter(None, options))}}}"
        return self._derive(("padded", patterns), passes, "loom-sweep")

    def jvp(self, wrt: Positions, count: int | None = None) -> Program:
        """From (arguments, results, tangents of `wrt`) to the tangents of `inexact_results`.

        With `count`, it gives only so many of those.
        """
        kept = _listed("results", range(count or 0))
        passes = f"loom-linearize{{{_listed('wrt', wrt)}}}", f"loom-sweep{{arguments=1 {kept}}}"
        return self._derive(("jvp", wrt, count), *passes)

    def vjp(self, wrt: Positions, given: Positions, conjugate: bool = False) -> Program:
        """From (arguments, results, cotangents of the results `given`) to those of `wrt`.

        For complex numbers, this is JAX's convention, or PyTorch's with `conjugate`.
        """
        step = ("vjp", wrt, given, conjugate)
        if (known := self._derived.get(step)) is not None:
            return known
        seeded = _listed("given", map(self.inexact_results.index, given))
        return self._derive(
            step,
            f"loom-linearize{{{_listed('wrt', wrt)}}}",
            f"loom-transpose{{conjugate={int(conjugate)} {seeded}}}",
            "loom-sweep{arguments}",
        )

    def batch(self, batched: Positions, size: int | None) -> Program:
        """With a leading axis of `size` on the arguments `batched` and on each dense result."""
        options = f"{_listed('batched', batched)} size={-1 if size is None else int(size)}"
        return self._derive(("batch", batched, size), f"loom-batch{{{options}}}", "loom-sweep")

    def apply(self, steps: Iterable[Step]) -> Program:
        program = self
        for name, *arguments in steps:
            if name not in ("normalized", "keeping", "padded", "saving", "jvp", "vjp", "batch"):
                raise ValueError(f"{self.name}: there is no transformation {name!r}")
            program = getattr(program, name)(*arguments)
        return program

    @cached_property
    def shardings(self) -> tuple[Sharding, ...]:
        """The ways to run this very program on pieces, along axes whose sizes are dynamic."""
        _, description = self._transformed("loom-find-shardings")
        return tuple(Sharding(*map(tuple, each)) for each in description["loom.shardings"])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"{'.'.join((self.name, *(step[0] for step in self.steps)))}#{self.digest[:8]}"

    def __getstate__(self) -> dict[str, Any]:
        state = {k: v for k, v in vars(self).items() if k not in ("_function", "_shared", "call")}
        return {**state, "_derived": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        _live.setdefault(self.digest, self)

    def _transformed(self, *passes: str) -> tuple[_library.Program, dict[str, Any]]:
        first = () if self.steps else ("loom-normalize",)
        return _run(self.source, ",".join((*first, *passes)))

    def _derive(self, step: Step, *passes: str) -> Program:
        if (program := self._derived.get(step)) is None:
            program = Program(self.name, *self._transformed(*passes))
            program._origin, program.steps = self.origin, (*self.steps, step)
            program = self._derived.setdefault(step, program)
        return program

    def _with_values_apart(self) -> Program:
        sparse = [i for i, argument in enumerate(self.arguments) if argument.format]
        outputs: list[Output] = []
        new: list[int] = []
        for i, (result, shared) in enumerate(
            zip(self.results, self.signature.patterns, strict=True)
        ):
            position = i + len(new)
            if result.format is None:
                outputs.append(Output(position))
            elif shared is not None:
                outputs.append(Output(position, shared + sparse.index(shared)))
            else:
                outputs.append(Output(position + 1, position, is_new=True))
                new.append(i)
        passes = f"loom-separate-values{{{_listed('patterns', new)}}}"
        program = Program(self.name, *_run(self.source, passes))
        program.outputs = tuple(outputs)
        return program
