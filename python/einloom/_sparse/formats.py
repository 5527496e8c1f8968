"""Formats as lists of levels, which runtime/abi/sparse.h describes, and their spellings."""

from __future__ import annotations

import functools
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

DENSE, COMPRESSED, REPEATING, SINGLETON = range(4)

_KINDS = {"dense": DENSE, "compressed": COMPRESSED}
_MATRIX_NAMES = ("csr", "csc", "dcsr")
_NAMES = (*_MATRIX_NAMES, "coo", "csf")


class Level(NamedTuple):
    kind: int
    dimension: int
    divisor: int = 1
    modulus: int = 0


Levels = tuple[Level, ...]


class Format(NamedTuple):
    """Any format, including those without a name."""

    levels: Levels
    index_bits: int

    @staticmethod
    @functools.lru_cache
    def of(described: Any) -> Format:
        """The format that the extension describes in plain tuples."""
        levels, index_bits = described
        return Format(tuple(Level(*level) for level in levels), index_bits)

    @property
    def rank(self) -> int:
        return sum(not level.modulus for level in self.levels)

    def placed(self, dimensions: Mapping[int, int] | Sequence[int], rank: int) -> Format:
        """The same storage for a tensor that has each dimension `d` at `dimensions[d]`.

        The dimensions that it has besides come last, where they leave the entries in order.
        """
        levels = [level._replace(dimension=dimensions[level.dimension]) for level in self.levels]
        kind = SINGLETON if levels[-1].kind == SINGLETON else DENSE
        others = sorted(set(range(rank)) - {level.dimension for level in levels})
        return self._replace(levels=(*levels, *(Level(kind, each) for each in others)))

    def __repr__(self) -> str:
        def spell(kind: int, dimension: int, divisor: int, modulus: int) -> str:
            cut = f" % {modulus}" if modulus else f" // {divisor}" if divisor > 1 else ""
            return f"d{dimension}{cut}: {('dense', 'compressed', 'repeating', 'singleton')[kind]}"

        return f"<format {', '.join(spell(*level) for level in self.levels)}>"


class Blocks(NamedTuple):
    """The format that `bsr` gives."""

    rows: int
    cols: int

    def __repr__(self) -> str:
        return f"bsr({self.rows}, {self.cols})"


def bsr(rows: int, cols: int) -> Blocks:
    """The format of a matrix that stores whole blocks of this size, compressed by rows."""
    if not all(hasattr(size, "__index__") for size in (rows, cols)):
        raise TypeError(f"bsr: the block is {rows!r} by {cols!r}, but its sizes must be ints")
    if not (0 < rows < 2**31 and 0 < cols < 2**31):
        raise ValueError(f"bsr: the block is {rows} by {cols}, but sizes are 1 to 2**31 - 1")
    return Blocks(operator.index(rows), operator.index(cols))


@functools.cache
def coo_levels(rank: int) -> Levels:
    first = Level(REPEATING if rank > 1 else COMPRESSED, 0)
    return (first, *(Level(SINGLETON, each) for each in range(1, rank)))


@functools.lru_cache
def matrix_levels(major: int, block: tuple[int, int] = (1, 1)) -> Levels:
    """Compressed by rows if `major` is 0, and by columns if it is 1."""
    minor = 1 - major
    inner = (Level(DENSE, each, 1, size) for each, size in enumerate(block) if size > 1)
    return (Level(DENSE, major, block[major]), Level(COMPRESSED, minor, block[minor]), *inner)


def checked(spelling: Any, role: str) -> Any:
    """A spelling, made of plain strings, numbers and tuples."""
    if isinstance(spelling, Format | Blocks):
        return spelling
    if isinstance(spelling, str) and (name := str(spelling)) in _NAMES:
        return name
    is_list = isinstance(spelling, tuple | list)
    if is_list and spelling and all(isinstance(k, str) and k in _KINDS for k in spelling):
        return tuple(map(str, spelling))
    raise (ValueError if is_list or isinstance(spelling, str) else TypeError)(
        f"{role} is {spelling!r}, but must be one of {', '.join(map(repr, _NAMES))}, "
        "sparse.bsr(rows, cols), or a tuple with 'dense' or 'compressed' for each dimension"
    )


def rank_of(spelling: Any) -> int | None:
    """The rank that a checked spelling is for, unless it suits any."""
    if isinstance(spelling, Format):
        return spelling.rank
    if isinstance(spelling, str):
        return 2 if spelling in _MATRIX_NAMES else None
    return len(spelling)


def levels_of(spelling: Any, rank: int) -> Levels:
    """The levels that a checked spelling stands for."""
    if isinstance(spelling, Format):
        return spelling.levels
    if isinstance(spelling, Blocks):
        return matrix_levels(0, spelling)
    if spelling in ("csr", "csc"):
        return matrix_levels(int(spelling == "csc"))
    if spelling == "coo":
        return coo_levels(rank)
    kinds = ["compressed"] * rank if isinstance(spelling, str) else spelling
    return tuple(Level(_KINDS[kind], each) for each, kind in enumerate(kinds))


def parse(spelling: Any, shape: Sequence[Any], role: str, index_bits: int = 0) -> Format:
    """The format for a tensor of this shape, in which only ints are known sizes.

    `index_bits` is a wish, which a `Format` or a large size overrides; 0 leaves it to the runtime.
    """
    spelling = checked(spelling, role)
    if not shape or rank_of(spelling) not in (None, len(shape)):
        raise ValueError(
            f"{role} is {spelling!r}, which is for {rank_of(spelling) or '1 or more'} dimensions, "
            f"but the shape is {tuple(shape)}"
        )
    levels = levels_of(spelling, len(shape))
    for level in levels:
        if isinstance(size := shape[level.dimension], int) and size % level.divisor:
            raise ValueError(
                f"{role} is {spelling!r}, but its blocks do not divide the shape {tuple(shape)}"
            )
    if isinstance(spelling, Format):
        index_bits = spelling.index_bits
    is_large = any(isinstance(size, int) and size >= 2**31 for size in shape)
    return Format(levels, 64 if is_large else index_bits)


class _Name(str):
    """A format's name. Like a dtype, it is equal to each of its spellings."""

    spellings: Sequence[object] = ()

    def __eq__(self, other: object) -> bool:
        return (str(other) if isinstance(other, str) else other) in self.spellings

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


@functools.lru_cache
def spelling_of(format: Format) -> Any:
    """What `Tensor.format` shows: the most usual spelling, or else the format itself."""
    levels, rank = format.levels, format.rank
    divisors = {level.dimension: level.divisor for level in levels if not level.modulus}
    kinds = tuple("dense" if level.kind == DENSE else "compressed" for level in levels[:rank])
    candidates = (*_NAMES, kinds, Blocks(divisors[0], divisors.get(1, 1)))
    found = [c for c in candidates if rank_of(c) in (None, rank) and levels_of(c, rank) == levels]
    if not found or not isinstance(found[0], str):
        return found[0] if found else format
    name = _Name(found[0])
    name.spellings = found
    return name
