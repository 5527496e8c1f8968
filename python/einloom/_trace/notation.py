"""Assignments in index notation: what the indices range over, what reduces, and how it is stored.

A target that is a slice is written by one `linalg.generic`. Any other, such as `y[p[i], j]`, is
scattered: the indices that decide the place run in order, around a generic for the rest.
"""

import functools
from collections.abc import Iterator, Sequence

from ..dialects import loom, tensor
from . import loops, promotion, sizes, terms, values, views
from .loops import Body, Bound, Extents
from .scalars import Scalar
from .sizes import Dim
from .state import current
from .terms import Call, Index, Linear, Loop, Read, Term
from .values import Traced
from .views import Cut

_COMBINERS = {
    "add": "add",
    "multiply": "multiply",
    "minimum": "minimum",
    "maximum": "maximum",
    "bitwise_and": "and",
    "logical_and": "and",
    "bitwise_or": "or",
    "logical_or": "or",
}

_HOW_TO_REDUCE = (
    "only `t += e` and `t = op(t, e)` reduce, where op is add, multiply, minimum, maximum, "
    "and or or, and e does not read t"
)


def indices(count: int, /) -> tuple[Index, ...]:
    """`count` new indices for index notation, as in `c[i, j] += a[i, k] * b[k, j]`."""
    if not isinstance(count, int):
        raise TypeError(f"indices: count is {count!r}, but must be an int")
    if not 0 <= count <= 2 * values.MAX_RANK:
        raise ValueError(f"indices: count is {count}, but must be 0 to {2 * values.MAX_RANK}")
    return tuple(Index(Loop(f"{position} of indices({count})")) for position in range(count))


def check_subscript(subscript: Term, axis: int) -> None:
    """Refuse what is neither affine nor computed from an integer array."""
    if promotion.letter(subscript._dtype) not in "iu":
        raise TypeError(f"subscript {axis} is {subscript._dtype}, but must be an integer")
    parts = list(terms.walk([subscript]))
    if not any(isinstance(part, Read) for part in parts) and not all(map(_is_affine, parts)):
        raise ValueError(
            f"subscript {axis} is not affine in the indices, nor an element of an integer array"
        )


def _is_affine(term: Term) -> bool:
    if not isinstance(term, Call) or term.name in ("add", "subtract", "negative", "convert"):
        return True
    varies = [bool(terms.loops_in([operand])) for operand in term._operands]
    if term.name == "multiply":
        return not all(varies)
    return term.name in ("floor_divide", "remainder") and not varies[1]


def assign(place: Read, right: Term) -> Traced:
    """The target's new value after `place = right`."""
    extents = _extents([place, right])
    _check_ranges([place, right], extents)
    combiner, term = _as_update(place, right)
    own = terms.loops_in([place])
    reduced = [loop for loop in extents if loop not in own]
    reads = [read for read in _reads([term]) if _is_of_target(read, place)]
    if reduced and (combiner is None or reads):
        raise ValueError(f"the target lacks index {reduced[0].name}, but {_HOW_TO_REDUCE}")
    if combiner is None and _may_repeat(place._operands) and any(_is(r, place) for r in reads):
        raise ValueError(f"the target's subscripts may repeat, but {_HOW_TO_REDUCE}")
    target = place.source
    if combiner is None:
        return store(target, place._operands, terms.convert(term, target._dtype), extents)
    wide = promotion.accumulator(term._dtype)
    total = store(
        loops.cast(target, wide), place._operands, terms.cast(term, wide), extents, combiner
    )
    if wide == target._dtype or not _keeps_some(place):
        return loops.cast(total, target._dtype)
    return _restore_untouched(place, loops.cast(total, target._dtype), extents)


def _is_whole(subscripts: Sequence[Term]) -> bool:
    """Whether each subscript is an index of its own."""
    are_alone = all(isinstance(subscript, Index) for subscript in subscripts)
    return are_alone and len(terms.loops_in(subscripts)) == len(subscripts)


def _keeps_some(place: Read) -> bool:
    """Whether the target has elements to keep that a trip through a float could round."""
    return not _is_whole(place._operands) and promotion.letter(place._dtype) in "iu"


def _restore_untouched(place: Read, updated: Traced, extents: Extents) -> Traced:
    own = terms.loops_in([place])
    assigned = {loop: extents[loop] for loop in own}
    return store(place.source, place._operands, Read(updated, place._operands), assigned)


def store(
    target: Traced,
    subscripts: Sequence[Term],
    term: Term,
    extents: Extents,
    combiner: str | None = None,
) -> Traced:
    """Write or accumulate `term`, which has the target's type, at `subscripts`."""
    if any(sizes.is_same(extent, 0) for extent in extents.values()):
        return target._copy()
    if not _is_whole(subscripts):
        values.require_dense(target, "assigned to in part")
    runs = _runs(subscripts)
    scattered = terms.loops_in(s for axis, s in enumerate(subscripts) if axis not in runs)
    inner = {loop: extent for loop, extent in extents.items() if loop not in scattered}

    def step(array: Traced, bound: Bound) -> Traced:
        body = Body(bound)
        if not inner:
            at = [body.index(subscript) for subscript in subscripts]
            element = body.scalar(term)
            if combiner:
                old = Scalar(tensor.extract(array._value, at), array._dtype)
                element = old.combine(combiner, element)
            return loops.put(array, at, element)
        cuts = [
            cut(subscript, axis, array.shape[axis], body, inner)
            for axis, subscript in enumerate(subscripts)
        ]
        part = views.extract(array, cuts)
        init = part if combiner else values.empty(part.shape, part._dtype, part._format)
        axes = list(runs.values())
        return views.insert(array, cuts, loops.generic(term, init, axes, inner, combiner, bound))

    return loops.in_order({loop: extents[loop] for loop in scattered}, target, step)


def cut(subscript: Term, axis: int, size: Dim, body: Body, extents: Extents) -> Cut:
    """The slice that a subscript covers as the loops of `extents` run."""
    if isinstance(subscript, Linear):
        if not subscript.scales:
            return Cut(subscript.offset, None)
        (loop, scale), *_ = subscript.scales.items()
        if loop in extents:
            return Cut(subscript.offset, extents[loop], scale)
    message = f"the index {{}} is out of range for axis {axis} of size {{}}{current().position()}"
    return Cut(loom.bound(body.index(subscript), sizes.as_value(size), message), None)


def _runs(subscripts: Sequence[Term]) -> dict[int, Loop]:
    """The axes along which one index, which no other axis has, steps forwards."""
    runs = {}
    for axis, subscript in enumerate(subscripts):
        if isinstance(subscript, Linear) and len(subscript.scales) == 1:
            ((loop, scale),) = subscript.scales.items()
            others = terms.loops_in([*subscripts[:axis], *subscripts[axis + 1 :]])
            if sizes.at_least(scale, 1) and loop not in others:
                runs[axis] = loop
    return runs


def _may_repeat(subscripts: Sequence[Term]) -> bool:
    """Whether some index has no axis that tells its values apart."""
    alone = [s for s in subscripts if isinstance(s, Linear) and len(s.scales) == 1]
    return len(terms.loops_in(alone)) < len(terms.loops_in(subscripts))


def _reads(roots: Sequence[Term]) -> Iterator[Read]:
    return (term for term in terms.walk(roots) if isinstance(term, Read))


def _is_of_target(term: Term, place: Read) -> bool:
    return isinstance(term, Read) and term.source is place.source and term.value == place.value


def _is(term: Term, place: Read) -> bool:
    return _is_of_target(term, place) and terms.are_same([term], [place])


def _as_update(place: Read, right: Term) -> tuple[str | None, Term]:
    """`op` and `e`, if the right side is `op(place, e)`."""
    if isinstance(right, Call) and right.name in _COMBINERS:
        for old, other in (right._operands, right._operands[::-1]):
            if _is(terms.unconverted(old), place):
                return _COMBINERS[right.name], other
    return None, right


def _extents(roots: Sequence[Term]) -> dict[Loop, Dim]:
    found: dict[Loop, Dim] = {}
    for read in _reads(roots):
        shape = read.source.shape
        for axis, (subscript, size) in enumerate(zip(read._operands, shape, strict=True)):
            if isinstance(subscript, Index):
                found[subscript.loop] = sizes.require_same(
                    found.get(subscript.loop, size),
                    size,
                    f"index {subscript.loop.name} ranges over {{}}, but also over the {{}} "
                    f"of axis {axis} of an array of shape {sizes.describe(shape)}",
                )
    for loop in terms.loops_in(roots):
        if loop not in found:
            raise ValueError(f"index {loop.name} has no range: it must subscript some axis alone")
    return found


def _check_ranges(roots: Sequence[Term], extents: Extents) -> None:
    shortest = functools.reduce(sizes.minimum, [1, *extents.values()])
    for read in _reads(roots):
        shape = read.source.shape
        for axis, (subscript, size) in enumerate(zip(read._operands, shape, strict=True)):
            if isinstance(subscript, Linear) and not isinstance(subscript, Index):
                low, high = subscript.span(extents)
                slack = sizes.minimum(low, size - 1 - high)
                sizes.require(
                    slack if sizes.at_least(shortest, 1) else sizes.maximum(slack, -shortest),
                    IndexError,
                    f"subscript {axis} runs from {{}} to {{}}, "
                    "which is out of range for an axis of size {}",
                    *(low, high, size),
                )
