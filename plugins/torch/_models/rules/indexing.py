"""Gathers and scatters. A position out of range raises `IndexError` in the call."""

from collections.abc import Sequence
from typing import Any

import einloom as el
from einloom._trace import apply, loops, notation, promotion, sizes, subscripts, terms
from einloom._trace.terms import Read, Term
from einloom._trace.values import Traced

from .shapes import element_of, reshaped
from .table import Result, UnsupportedError, aten, replaced, rule

_COMBINERS = {"sum": "add", "prod": "multiply", "amax": "maximum", "amin": "minimum"}


def _with_an_axis(x: Traced) -> Traced:
    return x if x.ndim else reshaped(x, [1])


def _within(x: Traced, at: Sequence[Term], shape: Sequence[Any]) -> list[Term]:
    """Indices that run over `shape`, as subscripts of `x`, which may be larger."""
    pairs = zip(at, shape, x.shape, strict=True)
    return [index if sizes.is_same(n, size) else index + 0 for index, n, size in pairs]


@rule(aten.index_select)
def index_select(out: Result, x: Traced, dim: int, index: Traced) -> Traced:
    x, index = _with_an_axis(x), _with_an_axis(index)
    dim %= x.ndim
    rows = loops.tabulate(
        replaced(x.shape, dim, index.shape[0]),
        lambda *at: Read(x, replaced(at, dim, Read(index, [at[dim]]))),
    )
    return reshaped(rows, out.shape)


@rule(aten.embedding)
def embedding(out: Result, table: Any, index: Traced, *unused: object) -> Any:
    """The table may be quantised."""
    # `take` counts a negative position from the end, which PyTorch refuses.
    if isinstance(table, Traced):
        return loops.tabulate(out.shape, lambda *at: Read(table, [Read(index, at[:-1]), at[-1]]))
    return el.take(table, el.where(index < 0, index - table.shape[0], index), axis=0)


@rule(aten.gather)
def gather(out: Result, x: Traced, dim: int, index: Traced, sparse_grad: bool = False) -> Traced:
    x, index = _with_an_axis(x), _with_an_axis(index)

    def element(*at: Term) -> Term:
        return Read(x, replaced(_within(x, at, index.shape), dim % x.ndim, element_of(index, at)))

    return reshaped(loops.tabulate(index.shape, element), out.shape)


def scatter(x: Traced, dim: int, index: Traced, source: Any, combiner: str | None) -> Traced:
    if sizes.is_same(index.size, 0):
        return x
    target = loops.cast(_with_an_axis(x), promotion.accumulator(x._dtype) if combiner else x._dtype)
    index = _with_an_axis(index)
    at = loops.new_indices(index.ndim)
    if isinstance(source, Traced) and source.ndim:
        source = Read(source, _within(source, at, index.shape))
    value = terms.cast(apply.as_term(source, "the source"), target._dtype)
    place = replaced(_within(target, at, index.shape), dim % target.ndim, element_of(index, at))
    extents = {each.loop: size for each, size in zip(at, index.shape, strict=True)}
    return reshaped(notation.store(target, place, value, extents, combiner), x.shape)


@rule(aten.scatter)
def scatter_(
    _: Result, x: Traced, dim: int, index: Traced, source: Any, reduce: str | None = None
) -> Traced:
    return scatter(x, dim, index, source, reduce)


@rule(aten.scatter_add)
def scatter_add(_: Result, x: Traced, dim: int, index: Traced, source: Traced) -> Traced:
    return scatter(x, dim, index, source, "add")


@rule(aten.scatter_reduce)
def scatter_reduce(
    out: Result,
    x: Traced,
    dim: int,
    index: Traced,
    source: Traced,
    reduce: str,
    include_self: bool = True,
) -> Any:
    combiner = _COMBINERS.get(reduce, "add")
    if not include_self:
        x = scatter(x, dim, index, loops.identity(combiner, x._dtype), None)
    total: Any = scatter(x, dim, index, source, combiner)
    if reduce != "mean":
        return total
    counts = scatter(el.full_like(total, int(include_self)), dim, index, 1, "add")
    divide = el.divide if promotion.letter(out.dtype) in "fc" else el.floor_divide
    return divide(total, el.maximum(counts, 1))


def _key(indices: Sequence[Traced | None]) -> list[Any]:
    if any(index is not None and index._dtype in ("bool", "uint8") for index in indices):
        raise UnsupportedError("with a mask")
    return [slice(None) if index is None else index for index in indices]


@rule(aten.index.Tensor, aten._unsafe_index.Tensor)
def index(_: Result, x: Traced, indices: Sequence[Traced | None]) -> Any:
    return x[tuple(_key(indices))]


@rule(aten.index_put.default, aten._unsafe_index_put)
def index_put(
    out: Result, x: Traced, indices: Sequence[Traced | None], source: Traced, accumulate: bool
) -> Any:
    *whole, last = indices
    is_mask = last is not None and last._dtype == "bool" and all(each is None for each in whole)
    if last is not None and is_mask and sizes.is_same(source.size, 1):
        mask = reshaped(last, [*last.shape, *[1] * (x.ndim - len(whole) - last.ndim)])
        value: Any = loops.cast(reshaped(source, []), out.dtype)
        return el.where(mask, x + value if accumulate else value, x)
    target = loops.cast(x, out.wide if accumulate else out.dtype)
    selection = subscripts._Selection(target, _key(indices))
    at = loops.new_indices(len(selection.shape))
    source = reshaped(source, source.shape[max(source.ndim - len(at), 0) :])
    term = terms.cast(apply.stretched(source, selection.shape, at), target._dtype)
    extents = {each.loop: size for each, size in zip(at, selection.shape, strict=True)}
    combiner = "add" if accumulate else None
    return notation.store(target, selection.subscripts(at), term, extents, combiner)


@rule(aten.masked_scatter)
def masked_scatter(out: Result, x: Traced, mask: Traced, source: Traced) -> Any:
    if sizes.is_same(source.size, 0):
        raise UnsupportedError("with an empty source")
    chosen = el.reshape(el.broadcast_to(mask, out.shape), -1)
    positions = el.where(chosen, el.cumulative_sum(chosen) - 1, 0)
    return el.where(mask, reshaped(el.take(el.reshape(source, -1), positions), out.shape), x)
