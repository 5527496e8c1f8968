"""Sorting of short rows, such as the scores of a few experts, by counting what precedes what."""

from typing import Any

import einloom as el
from einloom._trace import loops, sizes, terms
from einloom._trace.sizes import Dim
from einloom._trace.terms import Read, Term
from einloom._trace.values import Traced

from .table import UnsupportedError, aten, rule

# Counting compares every pair. It vectorises, so up to here it costs about as much as a sort.
_MAX_LENGTH = 256


def _first(x: Traced, dim: int, count: Dim | None, descending: bool) -> tuple[Any, Any]:
    """The first `count` elements in a stable order, in which NaN is greatest, and their places."""
    if not x.ndim:
        return x, el.zeros((), dtype="int64")
    rows = el.moveaxis(x, dim, -1)
    *batch, length = rows.shape
    if not sizes.at_least(_MAX_LENGTH, length):
        raise UnsupportedError(f"along an axis that may be longer than {_MAX_LENGTH}")

    def precedes(*at: Term) -> Term:
        *row, own, other = at
        pair = Read(rows, [*row, other]), Read(rows, [*row, own])
        a, b = reversed(pair) if descending else pair
        is_less = (a < b) | (el.isnan(b) & ~el.isnan(a))
        is_tied = (a == b) | (el.isnan(a) & el.isnan(b))
        return terms.cast(is_less | (is_tied & (other < own)), "int32")

    ranks = loops.reduce("add", [*batch, length, length], [x.ndim], precedes)

    def place(*at: Term) -> Any:
        *row, rank, own = at
        return el.where(Read(ranks, [*row, own]) == rank, own, 0)

    shape = [*batch, length if count is None else count, length]
    places = loops.reduce("add", shape, [x.ndim], place)
    return el.moveaxis(el.take_along_axis(rows, places), -1, dim), el.moveaxis(places, -1, dim)


@rule(aten.sort.default, aten.sort.stable)
def sort(
    _: object, x: Traced, dim: int = -1, descending: bool = False, stable: bool | None = None
) -> tuple[Any, Any]:
    return _first(x, dim, None, descending)


@rule(aten.topk.default)
def topk(_: object, x: Traced, k: Dim, dim: int, largest: bool, ordered: bool) -> tuple[Any, Any]:
    return _first(x, dim, k, largest)
