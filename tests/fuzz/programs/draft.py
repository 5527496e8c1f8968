"""A program under way. Each statement runs on the oracle at once, and is dropped if it is unfit."""

import random
from typing import NamedTuple

import numpy as np

from tests.python.arrays import ALL, COMPUTE

from .memory import Layout
from .oracle import xp
from .oracle.values import ROUNDED, Unfit, accumulator, kind, require
from .program import DENSITIES, Input

# What NumPy and the oracle raise for a program that is not valid.
INVALID = (Unfit, ValueError, IndexError, TypeError, OverflowError)

_TINY = (0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9)
# Around the widths of vectors and tiles.
_MEDIUM = (1, 2, 3, 5, 7, 12, 13, 15, 16, 17, 18, 24, 31, 32, 33, 42, 48, 63, 64, 65, 70)
# Past the cache blocks, and the least work that is packed or shared among threads.
_LARGE = (1, 3, 37, 59, 64, 67, 71, 96, 97, 128, 131, 193, 211, 256, 257, 401, 613, 1109, 70001)

# The types with a path of their own come up more often.
_TYPES = [*ALL, *["float32"] * 12, *["float64", "int8", "uint8", "int32", "bfloat16"] * 2]


class Array(NamedTuple):
    """What recipes know of a value. It prints as its name."""

    name: str
    sizes: tuple
    dtype: str
    format: object

    def __format__(self, spec):
        return self.name

    @property
    def rank(self):
        return len(self.sizes)


class Draft(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.data_seed = seed
        self.mode = self.choices(["jit", "lowered", "eager"], [76, 16, 8])[0]
        self.calls = 3 if self.mode == "lowered" else 1 + self.chance(0.03)
        self.is_sparse = self.chance(0.2)
        self.is_gradient = self.mode != "eager" and self.chance(0.1)
        # A module is compiled for row-major operands, and once more for any others.
        self._is_strided = self.mode != "lowered" or self.chance(0.4)
        palette = self.choices([_TINY, _MEDIUM, _LARGE], [35, 45, 20])[0]
        self.is_large = palette is _LARGE
        self._types = [self.choice(_TYPES) for _ in range(self.choice([1, 1, 2, 3]))]
        if self.is_gradient:
            self._types = [self.choice(["float32", "float64", "float64", "complex128"])]
        self._sizes = [self.new_size(palette) for _ in range(4)]
        self.inputs, self.statements, self.varied, self.arrays = [], [], [], []
        self._names = [{"xp": xp} for _ in range(self.calls)]

    def chance(self, probability):
        return self.random() < probability

    def fixed(self, number):
        return (number,) * self.calls

    def new_size(self, palette=_TINY):
        factor = 6 if self.is_sparse and palette is _TINY and self.chance(0.5) else 1  # for blocks
        size = tuple(factor * self.choice(palette) for _ in range(self.calls))
        return size if self.chance(0.6) else self.fixed(size[0])

    def size(self):
        return self.choice(self._sizes) if self.chance(0.85) else self.new_size()

    def shape(self, rank):
        """Only two of its sizes may be large."""
        sizes = [self.size() if axis < 2 else self.new_size() for axis in range(rank)]
        return tuple(self.sample(sizes, rank) if self.chance(0.4) else reversed(sizes))

    def dtype(self, kinds="biufc", among=ALL):
        fitting = [name for name in self._types if kind(name) in kinds and name in among]
        if fitting and self.chance(0.9):
            return self.choice(fitting)
        return self.choice([name for name in _TYPES if kind(name) in kinds and name in among])

    def result_type(self, kinds="biufc"):
        return self.dtype(kinds, COMPUTE)

    def layout(self, rank, steps=(1, 1, 1, -1, 2, -3, 0)):
        if not self._is_strided or self.chance(0.55):
            return Layout(misaligned=self.chance(0.1))
        order = tuple(self.sample(range(rank), rank))
        if self.chance(0.4):
            return Layout(order)
        steps = tuple(self.choices(steps, k=rank))
        return Layout(order, steps, self.choice([0, 0, 1, 5]), self.chance(0.2))

    def format(self, sizes):
        """A sparse format for this shape."""
        require(sizes)
        options = ["coo", "csf", tuple(self.choices(["dense", "compressed"], k=len(sizes)))]
        if len(sizes) == 2:
            block = [self.choice([n for n in (1, 2, 3, 4) if _divides(n, s)]) for s in sizes]
            options += ["csr", "csr", "csr", "csc", "dcsr", tuple(block)]
        return self.choice(options)

    def new(self, sizes, dtype=None, *, dense=False, **fields):
        """A new input."""
        dtype, sizes = dtype or self.dtype(), tuple(sizes)
        is_static = all(len(set(size)) == 1 for size in (*sizes, fields.get("below", [0])))
        if is_static and self.inputs and self.mode != "eager" and self.chance(0.25):
            fields.setdefault("role", "captured")
        varies = self.is_gradient and accumulator(dtype) == dtype and kind(dtype) in "fc"
        varies = varies and not fields.keys() & {"role", "fill"}
        fills = ["small"] * 7 + ["real", "wide"] + ["wide"] * 5 * (kind(dtype) in "iu")
        fields.setdefault("fill", "real" if varies else self.choice(fills))
        if self.is_sparse and not dense and sizes and self.chance(0.5 if self.inputs else 1):
            fields |= {"format": self.format(sizes), "index_bits": self.choice([32, 32, 64])}
            fields["density"] = self.choice(["some", *DENSITIES])
        else:
            fields["layout"] = self.layout(len(sizes))
        x = Input(f"x{len(self.inputs)}", sizes, dtype, **fields)
        for call, names in enumerate(self._names):
            names[x.name] = x.value(x.data(self.data_seed, call), varies)
        self.inputs.append(x)
        self.varied += [x.name] * varies
        return self._describe(x.name, x.role != "number" and not x.below)

    def _describe(self, name, is_reusable=True):
        values = [names[name] for names in self._names]
        sizes = tuple(zip(*(value.shape for value in values), strict=True))
        array = Array(name, sizes, values[0].dtype, values[0].format)
        self.arrays += [array] * is_reusable
        return array

    def array(self, ranks=(1, 2, 2, 2, 2, 3, 3, 4, 0), kinds="biufc"):
        """Mostly a recent value, so that statements form chains which can fuse."""
        fitting = [x for x in self.arrays if x.rank in ranks and kind(x.dtype) in kinds]
        if fitting and self.chance(0.92):
            return fitting[-1] if self.chance(0.75) else self.choice(fitting)
        return self.new(self.shape(self.choice(ranks)), self.dtype(kinds))

    def shaped(self, sizes, kinds="biufc", **options):
        fitting = [x for x in self.arrays if x.sizes == tuple(sizes) and kind(x.dtype) in kinds]
        fitting = [x for x in fitting if not (x.format and options.get("dense"))]
        if fitting and self.chance(0.5):
            return self.choice(fitting)
        return self.new(sizes, self.dtype(kinds), **options)

    def beside(self, x, kinds="biufc"):
        """An array that broadcasts to `x`."""
        sizes = x.sizes[self.randint(0, x.rank) if self.chance(0.3) else 0 :]
        return self.shaped([self.fixed(1) if self.chance(0.15) else n for n in sizes], kinds)

    def number(self, dtype):
        """A constant or an argument that suits the type."""
        if kind(dtype) in "fc" and self.chance(0.3):
            return self.new((), "float64", role="number", fill="small").name
        options = {"b": [True], "u": [0, 1, 2, 3], "i": [0, 1, 2, -1, -3, 7]}
        return repr(self.choice(options.get(kind(dtype), [0, 1, 2, -1, 0.5, -2.0])))

    def positions(self, sizes, below, signed=False):
        dtype = self.choice(["int64", "int32", "int32", "int16", "uint8", "uint64"])
        fill = "signed positions" if signed and dtype[0] == "i" else "positions"
        return self.new(sizes, dtype, dense=True, fill=fill, below=below)

    def axis(self, x):
        return self.randrange(-x.rank, x.rank)

    def spell(self, size):
        """Python for a size."""
        if len(set(size)) == 1:
            return str(size[0])
        holders = [x for x in self.arrays if size in x.sizes] or [self.new([size])]
        x = self.choice(holders)
        return f"{x}.shape[{x.sizes.index(size)}]"

    def spell_shape(self, sizes):
        return "(" + "".join(f"{self.spell(size)}, " for size in sizes).rstrip() + ")"

    def attempt(self, recipe):
        """Adds the recipe's statement if it is fit. `$` in it is the name that it defines."""
        lists = self.inputs, self.varied, self.arrays
        lengths, name = [len(each) for each in lists], f"v{len(self.statements)}"
        try:
            with np.errstate(all="ignore"):
                statement = f"$ = {recipe(self)}".replace("$", name)
                code = compile(statement, "<statement>", "exec")
                for names in self._names:
                    exec(code, names)
                    require(not self.is_gradient or _has_slopes(names[name]))
        except INVALID:
            for each, length in zip(lists, lengths, strict=True):
                del each[length:]
            return False
        self.statements.append(statement)
        self._describe(name)
        return True


def _divides(number, size):
    return all(each % number == 0 for each in size)


def _has_slopes(value):
    """Rounding to a narrow float makes ties, where differences of the oracle see none."""
    return value.is_finite() and (value.grade < ROUNDED or accumulator(value.dtype) == value.dtype)
