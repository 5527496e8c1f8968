"""What `x[key]` and `x[key] = value` mean: index notation if an index is involved, else NumPy's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import apply, loops, notation, promotion, sizes, terms, values, views
from .loops import Body
from .sizes import Dim, Shape, Size
from .terms import Read, Term
from .values import Traced
from .views import Cut


def get_item(x: Traced, key: object) -> Any:
    items = _items(key)
    if any(isinstance(item, Term) for item in items):
        return _element(x, items)
    selection = _Selection(x, items)
    if not selection.is_slice or selection.picks_from_sparse:
        return loops.tabulate(selection.shape, lambda *at: Read(x, selection.subscripts(at)))
    part = views.reshape(views.extract(x, selection.cuts()), selection.shape)
    part._frozen = values.VIEW
    if not part.ndim:
        part._element = Read(x, selection.subscripts([]))
    return part


def set_item(x: Traced, key: object, value: object) -> None:
    if x._frozen:
        raise ValueError(
            f"cannot assign to {x._frozen}; assign to einloom.asarray(x, copy=True) and return that"
        )
    items = _items(key)
    if any(isinstance(each, Term) for each in (*items, value)):
        place = _element(x, [] if x.ndim == 0 and key is ... else items)
        result = notation.assign(place, apply.as_term(value, "the right side"))
    elif len(items) == 1 and isinstance(mask := items[0], Traced) and mask._dtype == "bool":
        result = _assign_under_mask(x, mask, value)
    else:
        result = _assign(x, _Selection(x, items), value)
    result = values.converted(result, x._format)
    x._tensor, x._weak = values.conform(result._value, x.shape, x._dtype), False


def wrapped(position: Term, size: Dim) -> Term:
    """A position that counts from the end if it is negative. One out of range stays so."""
    if promotion.letter(position._dtype) == "u":
        return position
    position = terms.cast(position, "int64")
    return apply.where((position < 0) & (position >= -size), position + size, position)


def _items(key: object) -> list[Any]:
    def normalise(item: Any) -> Any:
        if item is None or item is ... or isinstance(item, slice | Term | Traced | Size):
            return item
        if isinstance(item, int | np.integer) and not isinstance(item, bool):
            return sizes.as_dim(item, "a subscript")
        if values.is_number(item) or isinstance(item, str):
            raise TypeError(f"a subscript is {item!r}, but must be an integer, slice or index")
        return values.capture(np.array(item) if isinstance(item, list) else item, "a subscript")

    return [normalise(item) for item in (key if isinstance(key, tuple) else (key,))]


def _element(x: Traced, items: Sequence[Any]) -> Read:
    if len(items) != x.ndim or any(i is None or i is ... or isinstance(i, slice) for i in items):
        raise IndexError(
            f"index notation needs one index or integer for each of the {x.ndim} axes of an "
            f"array of shape {x.shape}, and takes no slices"
        )
    subscripts = [
        terms.offset(item) if isinstance(item, Dim) else apply.as_term(item, f"subscript {axis}")
        for axis, item in enumerate(items)
    ]
    for axis, subscript in enumerate(subscripts):
        notation.check_subscript(subscript, axis)
    return Read(x, subscripts)


def _resolve_slice(item: slice, size: Dim) -> Cut:
    """Python's rules, on sizes that may be dynamic."""
    step = 1 if item.step is None else int(sizes.as_dim(item.step, "the step of a slice"))
    if step == 0:
        raise ValueError("the step of a slice cannot be zero")
    start, stop = (
        None if end is None else _from_start(sizes.as_dim(end, "a bound of a slice"), size)
        for end in (item.start, item.stop)
    )
    # An end that overshoots the other way leaves nothing, so each needs just one clamp.
    if step > 0:
        start = 0 if start is None else sizes.maximum(start, 0)
        distance = (size if stop is None else sizes.minimum(stop, size)) - start
    else:
        start = size - 1 if start is None else sizes.minimum(start, size - 1)
        distance = start - (-1 if stop is None else sizes.maximum(stop, -1))
    length = sizes.maximum((distance + abs(step) - 1) // abs(step), 0)
    return Cut(start, length, 1 if sizes.is_same(length, 1) else step)


def _from_start(position: Dim, size: Dim) -> Dim:
    is_negative = sizes.minimum(sizes.maximum(-position, 0), 1)
    return position + is_negative * size


class _Selection:
    """A key of NumPy's: integers, slices, None, an ellipsis and integer arrays."""

    def __init__(self, x: Traced, items: Sequence[Any]) -> None:
        self._x = x
        # For each axis of `x`: a position, a cut or an array of positions.
        self._choices: list[Dim | Cut | Traced] = []
        # For each axis of the result: the axis of `x` that it runs along, if any, and its size.
        axes: list[tuple[int | None, Dim]] = []
        chosen: list[int] = []  # how many of those precede each position or array
        for item in self._without_ellipsis(items):
            if item is None:
                axes.append((None, 1))
                continue
            axis = len(self._choices)
            self._choices.append(choice := self._choose(item, axis))
            if isinstance(choice, Cut):
                assert choice.length is not None
                axes.append((axis, choice.length))
            else:
                chosen.append(len(axes))
        arrays = [choice.shape for choice in self._choices if isinstance(choice, Traced)]
        self._gathered = apply.broadcast_shapes("subscripts", arrays)
        # The arrays' axes take their place if they are neighbours, and else go first.
        self._first = chosen[0] if len(set(chosen)) == 1 else 0
        axes[self._first : self._first] = [(None, size) for size in self._gathered]
        self._sources = [axis for axis, _ in axes]
        self.shape: Shape = tuple(size for _, size in axes)
        self.is_slice = not self._gathered and all(
            sizes.at_least(choice.step, 1) for choice in self._choices if isinstance(choice, Cut)
        )
        # A position or an array of them gives a dense result. Slices alone would densify.
        self.picks_from_sparse = x._format is not None and bool(chosen)
        if not (self.is_slice or chosen):
            values.require_dense(x, "sliced")

    def cuts(self) -> list[Cut]:
        return [
            choice
            if isinstance(choice, Cut)
            else notation.cut(self._position(axis, []), axis, self._x.shape[axis], Body({}), {})
            for axis, choice in enumerate(self._choices)
        ]

    def subscripts(self, indices: Sequence[Term]) -> list[Term]:
        """The place in `x` of an element of the selection."""
        return [self._position(axis, indices) for axis in range(self._x.ndim)]

    def _position(self, axis: int, indices: Sequence[Term]) -> Any:
        choice = self._choices[axis]
        if isinstance(choice, Cut):
            index, size = indices[self._sources.index(axis)], self._x.shape[axis]
            is_whole = sizes.is_same_shape(
                [choice.step, 0 if choice.length is None else choice.length], [1, size]
            )
            return (
                index if self.picks_from_sparse and is_whole else index * choice.step + choice.start
            )
        if isinstance(choice, Traced):
            at = indices[self._first : self._first + len(self._gathered)]
            return wrapped(apply.stretched(choice, self._gathered, at), self._x.shape[axis])
        return terms.offset(choice)

    def _without_ellipsis(self, items: Sequence[Any]) -> list[Any]:
        places = [place for place, item in enumerate(items) if item is ...]
        given = sum(item is not None for item in items) - len(places)
        if len(places) > 1:
            raise IndexError("a key can have only one ellipsis")
        if given > self._x.ndim:
            raise IndexError(f"got {given} subscripts for an array of shape {self._x.shape}")
        place = places[0] if places else len(items)
        return [*items[:place], *[slice(None)] * (self._x.ndim - given), *items[place + 1 :]]

    def _choose(self, item: Any, axis: int) -> Dim | Cut | Traced:
        size = self._x.shape[axis]
        if isinstance(item, slice):
            return _resolve_slice(item, size)
        if not isinstance(item, Traced):
            message = f"the index {{}} is out of range for axis {axis} of size {{}}"
            slack = sizes.minimum(item + size, size - 1 - item)
            sizes.require(slack, IndexError, message, item, size)
            return _from_start(item, size)
        if item._dtype == "bool":
            raise TypeError(
                f"subscript {axis} is a mask, which would make a shape depend on data; "
                "use einloom.where"
            )
        if promotion.letter(item._dtype) not in "iu":
            raise TypeError(f"subscript {axis} is {item._dtype}, but must hold integers")
        return item


def _assign(x: Traced, selection: _Selection, value: object) -> Traced:
    shape = selection.shape
    source = None if values.is_number(value) else apply.as_array(value, "the assigned value")
    if source is not None:
        apply.check_stretch("the assigned value", source.shape, shape)

    def element(*at: Term) -> Term:
        term = terms.number(value) if source is None else apply.stretched(source, shape, at)
        return terms.convert(term, x._dtype)

    if not selection.is_slice:
        indices = loops.new_indices(len(shape))
        extents = {index.loop: size for index, size in zip(indices, shape, strict=True)}
        return notation.store(x, selection.subscripts(indices), element(*indices), extents)
    if source is None or source._dtype != x._dtype or not sizes.is_same_shape(source.shape, shape):
        source = loops.tabulate(shape, element)
    cuts = selection.cuts()
    part = views.reshape(source, [cut.length for cut in cuts if cut.length is not None])
    return views.insert(x, cuts, part)


def _assign_under_mask(x: Traced, mask: Traced, value: object) -> Traced:
    if mask.ndim > x.ndim:
        raise IndexError(f"the mask has the shape {mask.shape}, but the array has {x.shape}")
    for axis, (size, wanted) in enumerate(zip(mask.shape, x.shape, strict=False)):
        sizes.require_same(size, wanted, f"axis {axis} is {{}} in the mask but {{}} in the array")
    term = terms.convert(apply.as_term(value, "the value assigned under a mask"), x._dtype)
    return loops.tabulate(
        x.shape, lambda *at: apply.where(Read(mask, at[: mask.ndim]), term, Read(x, at))
    )
