"""What every kind of random problem draws: sizes, layouts, values, and static or dynamic sizes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any

import numpy as np

import einloom as el
from benchmarks import frameworks
from benchmarks.product import Array, bf16, f16, f32, f64, i8, i32, random_array, u8
from benchmarks.row import Call

LARGEST_SIZE = 4096
# Two cores need some 20 ms for either.
MOST_OPERATIONS = 2e9
MOST_ELEMENTS = 1 << 23

TYPE_NAMES: dict[np.dtype[Any], str] = {
    f32: "f32",
    f64: "f64",
    f16: "f16",
    bf16: "bf16",
    i8: "i8",
    u8: "u8",
    i32: "i32",
}
# Wider than the groups' tolerances, since a sum here can have millions of terms.
TOLERANCES: dict[np.dtype[Any], float] = {f64: 1e-11, f32: 2e-4, f16: 2**-10, bf16: 2**-7, i32: 0}


def size(random: Random, largest: int = LARGEST_SIZE) -> int:
    """Log-uniform. One in three is a power of two."""
    if random.random() < 1 / 3:
        return 1 << random.randrange(largest.bit_length())
    return round(math.exp(random.uniform(0, math.log(largest))))


def sizes(random: Random, count: int, fits: Callable[..., bool]) -> tuple[int, ...]:
    while not fits(*(drawn := tuple(size(random) for _ in range(count)))):
        pass
    return drawn


def is_dynamic(random: Random) -> bool:
    return random.random() < 0.3


def named(text: str, dynamic: bool) -> str:
    return f"{text}, {'dynamic' if dynamic else 'static'}"


@dataclass(frozen=True)
class Operand:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    order: tuple[int, ...]  # its axes as they lie in memory, the outermost first
    padding: int = 0  # unused elements after each innermost run
    step: int = 1  # along the innermost axis

    def __str__(self) -> str:
        notes = []
        if list(self.order) != sorted(self.order):
            notes.append("order " + "".join(map(str, self.order)))
        if self.padding:
            notes.append(f"padding {self.padding}")
        if self.step > 1:
            notes.append(f"step {self.step}")
        shape = "x".join(map(str, self.shape))
        return f"{TYPE_NAMES[self.dtype]}[{' '.join([shape, *notes])}]"

    def array(self, seed: int) -> Array:
        """Floats have a mean of a half, so that no sum is small beside its rounding errors."""
        *outer, inner = (self.shape[axis] for axis in self.order)
        stored = *outer, inner * self.step + self.padding
        if self.dtype.kind in "iu":
            values = random_array(seed, stored, self.dtype)
        else:
            uniform = np.random.default_rng(seed).random(stored, np.float32)
            values = frameworks.aligned((2 * uniform - 0.5).astype(self.dtype, copy=False))
        return values[..., : inner * self.step : self.step].transpose(np.argsort(self.order))


def operand(random: Random, shape: Sequence[int], dtype: np.dtype[Any] = f32) -> Operand:
    order = list(range(len(shape)))
    if random.random() < 0.5:
        random.shuffle(order)
    padding, step = random.choices([(0, 1), (random.randint(1, 16), 1), (0, 2)], [17, 2, 1])[0]
    return Operand(tuple(shape), dtype, tuple(order), padding, step)


def arrays(operands: Sequence[Operand]) -> list[Array]:
    return [each.array(seed) for seed, each in enumerate(operands)]


def compiled(
    function: Callable[..., Any], inputs: Sequence[Any], axes: Sequence[str], dynamic: bool
) -> Call:
    """A function of its own, which no earlier problem's sizes have touched.

    `axes` has a letter for each axis of each input, which names its size if that is `dynamic`,
    or a dot for a size that stays static.
    """

    @el.jit
    def main(*arguments: Any) -> Any:
        return function(*arguments)

    def spec(x: Any, letters: str) -> el.Spec:
        shape = [n if name == "." else name for n, name in zip(x.shape, letters, strict=True)]
        return el.Spec(tuple(shape), x.dtype, getattr(x, "format", None))

    if not dynamic:
        return partial(main, *inputs)
    return partial(el.compile(main.lower(*map(spec, inputs, axes)))["main"], *inputs)
