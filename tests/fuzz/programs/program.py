"""A program as plain data, which prints as the source that makes it."""

import dataclasses
import re
import zlib
from dataclasses import dataclass
from pprint import pformat

import ml_dtypes
import numpy as np

from .memory import Layout
from .oracle import xp
from .oracle.values import EXACT, GIVEN, ROUNDED, Value, held_as, kind, require, require_modest

DENSITIES = ("some", "few", "empty", "empty rows", "one full row", "full")


class _Printable:
    def changed(self, **fields):
        return dataclasses.replace(self, **fields)

    def _fields(self):
        """Those that differ from their defaults."""
        pairs = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))
        return {field.name: value for field, value in pairs if value != field.default}

    def __repr__(self):
        fields = ", ".join(f"{name}={value!r}" for name, value in self._fields().items())
        return f"{type(self).__name__}({fields})"


@dataclass(frozen=True, repr=False)
class Input(_Printable):
    """A size has a number for each call of the program. It is dynamic if they differ."""

    name: str
    sizes: tuple
    dtype: str = "float32"
    fill: str = "small"  # see `_draw`
    below: tuple = ()  # the size that positions lie within
    role: str = "argument"  # or "captured", or "number" for one of Python's
    layout: Layout = Layout()  # noqa: RUF009
    format: object = None  # a tuple of ints is the size of a block
    density: str = "some"
    index_bits: int = 32

    def shape(self, call):
        return tuple(size[call] for size in self.sizes)

    def data(self, seed, call):
        call = 0 if self.role == "captured" else call
        rng = np.random.default_rng([seed, zlib.crc32(self.name.encode()), call])
        shape, steps = self.shape(call), self.layout.steps_for(len(self.sizes))
        require_modest(shape)
        drawn = [size if step else min(size, 1) for size, step in zip(shape, steps, strict=True)]
        data = self._draw(rng, drawn, call)
        if kind(self.dtype) == "c":
            data = data + 1j * self._draw(rng, drawn, call)
        data = np.broadcast_to(data, shape)
        if self.format:
            data = np.where(self._stored(rng, shape), data, 0)
        return np.asarray(data).astype(self.dtype)

    def _draw(self, rng, shape, call):
        """Small integers keep sums exact, and so do any integers in types that wrap."""
        letter = kind(self.dtype)
        if self.fill.endswith("positions"):
            low = -self.below[call] if self.fill == "signed positions" else 0
            require(self.below[call] <= np.iinfo(self.dtype).max)
            return rng.integers(low, self.below[call], shape)
        if self.fill == "wide" and letter in "iu":
            info = ml_dtypes.iinfo(self.dtype)
            data = rng.integers(info.min, info.max, shape, held_as(self.dtype), endpoint=True)
            ends = np.array([info.min, info.max, 0, 1], data.dtype)
            return np.where(rng.random(shape) < 0.3, rng.choice(ends, shape), data)
        if self.fill == "real" and letter in "fc":
            return rng.uniform(-2, 2, shape).astype("float32")
        data = rng.integers(-3 * (letter not in "bu"), 2 if letter == "b" else 4, shape)
        if self.fill == "wide" and letter == "f":
            odd = rng.choice([np.nan, np.inf, -np.inf, -0.0, 0.5, -2.5, 300, 1.75], shape)
            return np.where(rng.random(shape) < 0.2, odd, data)
        return np.sort(data) if self.fill == "sorted" else data

    def _stored(self, rng, shape):
        share = {"few": 0.02, "empty": 0, "one full row": 0.02, "full": 1}.get(self.density, 0.3)
        stored = rng.random(shape) < share
        if self.density == "empty rows":
            stored[rng.random(shape[0]) < 0.7] = False
        if self.density == "one full row" and shape[0]:
            stored[rng.integers(shape[0])] = True
        return stored

    def value(self, data, varies=False):
        grade = ROUNDED if varies else EXACT if self.format else GIVEN
        return Value(data, self.dtype, grade, self.format, self.role == "number")


@dataclass(frozen=True, repr=False)
class Program(_Printable):
    """Each statement defines one name from earlier ones, with the functions in `xp`."""

    seed: int
    inputs: tuple
    statements: tuple
    results: tuple
    calls: int = 1
    mode: str = "jit"  # or "eager", or "lowered" with a name for each dynamic size
    varied: tuple = ()  # if any, what runs is the gradient of the result by these inputs
    out: Layout = Layout()  # noqa: RUF009
    tiles: str = ""
    lowerings: tuple = ("tuned",)

    def data(self, call):
        return {x.name: x.data(self.seed, call) for x in self.inputs}

    def run(self, namespace, values):
        """All names that the program has at its end."""
        names = {"xp": namespace, **values}
        exec("\n".join(self.statements), names)
        return names

    def evaluate(self, data):
        values = {x.name: x.value(data[x.name], x.name in self.varied) for x in self.inputs}
        with np.errstate(all="ignore"):
            return self.run(xp, values)

    def script(self):
        """To be run from the root of the repository."""
        lines = [
            "from tests.fuzz.programs.check import check",
            "from tests.fuzz.programs.program import Input, Layout, Program",
            "",
            "program = Program(",
        ]
        for name, value in self._fields().items():
            if name in ("inputs", "statements"):
                lines += [f"    {name}=(", *(f"        {each!r}," for each in value), "    ),"]
            else:
                lines.append(f"    {name}={pformat(value)},")
        return "\n".join([*lines, ")", "check(program)", ""])


def names_in(statement):
    """The names of arrays. The first is the one that the statement defines."""
    return re.findall(r"\b[vx]\d+\b", statement)
