"""Sums, extrema and what is made of them."""

from collections.abc import Callable
from typing import Any

from .._trace import apply, loops, promotion, sizes, terms, views
from .._trace.apply import as_array
from .._trace.terms import Read, Term
from .._trace.values import Traced
from .common import Axes, Operand, array_function, as_axes, as_axis, replaced
from .manipulation import flat, join, part


class Reduction:
    """An array, and the axes along which a function reduces it."""

    def __init__(self, function: str, x: object, axis: Axes, keepdims: bool = False) -> None:
        self.function = function
        self.x = as_array(x, f"{function}: x")
        self.axes = as_axes(function, axis, self.x.ndim)
        self.count = sizes.product(self.x.shape[each] for each in self.axes)
        self._keepdims = keepdims

    def element(self, at: tuple[Term, ...], dtype: str) -> Term:
        return terms.cast(Read(self.x, at), dtype)

    def beside(self, reduced: Traced, at: tuple[Term, ...]) -> Term:
        """The element of an earlier reduction that the one of `x` at `at` went into."""
        return Read(reduced, [index for axis, index in enumerate(at) if axis not in self.axes])

    def of(self, combiner: str, element: Callable[..., Term]) -> Traced:
        return loops.reduce(combiner, self.x.shape, self.axes, element)

    def plain(self, combiner: str, dtype: str) -> Traced:
        return self.of(combiner, lambda *at: self.element(at, dtype))

    def extreme(self, combiner: str) -> Traced:
        promotion.check_kind(self.function, self.x._dtype, "biuf")
        message = f"{self.function}: the reduced axes are empty, so there is no {combiner}"
        sizes.require(self.count - 1, ValueError, message)
        return self.plain(combiner, self.x._dtype)

    def float_type(self, kinds: str = "biufc") -> str:
        promotion.check_kind(self.function, self.x._dtype, kinds)
        is_inexact = promotion.letter(self.x._dtype) in "fc"
        return self.x._dtype if is_inexact else promotion.default("float64")

    def finish(self, reduced: Traced, dtype: str | None = None) -> Traced:
        result = loops.cast(reduced, dtype or reduced._dtype)
        shape = [1 if axis in self.axes else size for axis, size in enumerate(self.x.shape)]
        return views.reshape(result, shape) if self._keepdims else result


def _total_type(function: str, x: Traced, dtype: object) -> str:
    """Integers are summed in the default width, unless `dtype` says otherwise."""
    if dtype is None:
        promotion.check_kind(function, x._dtype, "biufc")
    widest = {"b": "int64", "i": "int64", "u": "uint64"}.get(promotion.letter(x._dtype))
    return promotion.requested(dtype, function, promotion.default(widest) if widest else x._dtype)


def _total(reduction: Reduction, combiner: str, dtype: object) -> Traced:
    name = _total_type(reduction.function, reduction.x, dtype)
    return reduction.finish(reduction.plain(combiner, promotion.accumulator(name)), name)


@array_function
def sum(x: Operand, /, *, axis: Axes = None, dtype: object = None, keepdims: bool = False) -> Any:
    """The sum along the given axes, or all."""
    return _total(Reduction("sum", x, axis, keepdims), "add", dtype)


@array_function
def prod(x: Operand, /, *, axis: Axes = None, dtype: object = None, keepdims: bool = False) -> Any:
    """The product along the given axes, or all."""
    return _total(Reduction("prod", x, axis, keepdims), "multiply", dtype)


@array_function
def max(x: Operand, /, *, axis: Axes = None, keepdims: bool = False) -> Any:
    """The greatest element, or NaN if there is one."""
    reduction = Reduction("max", x, axis, keepdims)
    return reduction.finish(reduction.extreme("maximum"))


@array_function
def min(x: Operand, /, *, axis: Axes = None, keepdims: bool = False) -> Any:
    """The least element, or NaN if there is one."""
    reduction = Reduction("min", x, axis, keepdims)
    return reduction.finish(reduction.extreme("minimum"))


@array_function
def all(x: Operand, /, *, axis: Axes = None, keepdims: bool = False) -> Any:
    """Whether every element is nonzero."""
    reduction = Reduction("all", x, axis, keepdims)
    return reduction.finish(reduction.plain("and", "bool"))


@array_function
def any(x: Operand, /, *, axis: Axes = None, keepdims: bool = False) -> Any:
    """Whether some element is nonzero."""
    reduction = Reduction("any", x, axis, keepdims)
    return reduction.finish(reduction.plain("or", "bool"))


@array_function
def count_nonzero(x: Operand, /, *, axis: Axes = None, keepdims: bool = False) -> Any:
    """How many elements are nonzero."""
    reduction, dtype = Reduction("count_nonzero", x, axis, keepdims), promotion.default("int64")
    counts = reduction.of("add", lambda *at: terms.cast(reduction.element(at, "bool"), dtype))
    return reduction.finish(counts)


def _mean(reduction: Reduction, dtype: str) -> Any:
    return reduction.plain("add", promotion.accumulator(dtype)) / reduction.count


@array_function
def mean(x: Operand, /, *, axis: Axes = None, keepdims: bool = False) -> Any:
    """The arithmetic mean."""
    reduction = Reduction("mean", x, axis, keepdims)
    dtype = reduction.float_type()
    return reduction.finish(_mean(reduction, dtype), dtype)


def _variance(reduction: Reduction, correction: Operand) -> tuple[Any, str]:
    """In two passes, which lose nothing to a large mean. Also gives the type to return."""
    dtype = reduction.float_type()
    centre = _mean(reduction, dtype)

    def square(*at: Term) -> Any:
        deviation = reduction.element(at, centre._dtype) - reduction.beside(centre, at)
        return (abs(deviation) if promotion.letter(dtype) == "c" else deviation) ** 2

    freedom = apply.as_term(reduction.count, "") - apply.as_term(correction, "correction")
    squares = reduction.of("add", square)
    divisor = terms.cast(apply.apply("maximum", freedom, 0), squares._dtype)
    variance = loops.tabulate(squares.shape, lambda *at: Read(squares, at) / divisor)
    return variance, promotion.real_part(dtype)


@array_function
def var(
    x: Operand, /, *, axis: Axes = None, correction: Operand = 0.0, keepdims: bool = False
) -> Any:
    """The variance, whose divisor is the count less `correction`."""
    reduction = Reduction("var", x, axis, keepdims)
    return reduction.finish(*_variance(reduction, correction))


@array_function
def std(
    x: Operand, /, *, axis: Axes = None, correction: Operand = 0.0, keepdims: bool = False
) -> Any:
    """The square root of `var`."""
    reduction = Reduction("std", x, axis, keepdims)
    variance, dtype = _variance(reduction, correction)
    return reduction.finish(apply.apply("sqrt", variance), dtype)


@array_function
def softmax(x: Operand, /, axis: Axes = -1) -> Any:
    """`exp(x)` scaled to sum to 1 along `axis`, without overflow."""
    rows = Reduction("softmax", x, axis)
    dtype = rows.float_type("biuf")
    wide = promotion.accumulator(dtype)
    # Skipping NaN is quicker, and it reaches the whole row through the total anyway.
    peak = rows.plain("maximum_number", wide)
    weights = loops.tabulate(
        rows.x.shape, lambda *at: apply.apply("exp", rows.element(at, wide) - rows.beside(peak, at))
    )
    total = rows.of("add", lambda *at: Read(weights, at))
    # One division for a row. The total is at least 1, so its reciprocal cannot overflow.
    scale = loops.tabulate(total.shape, lambda *at: 1.0 / Read(total, at))
    return loops.tabulate(
        rows.x.shape, lambda *at: terms.cast(Read(weights, at) * rows.beside(scale, at), dtype)
    )


def _position(function: str, combiner: str, x: object, axis: int | None, keepdims: bool) -> Traced:
    """The extreme, and then the least position that holds it. Both passes vectorise."""
    array = as_array(x, f"{function}: x")
    if axis is None:
        found = _position(function, combiner, flat(array), 0, False)
        return views.reshape(found, [1] * array.ndim) if keepdims else found
    along = as_axis(function, axis, array.ndim)
    reduction = Reduction(function, array, along, keepdims)
    best = reduction.extreme(combiner)
    counter = "int32" if sizes.at_least(2**31 - 1, reduction.count) else "int64"

    def position(*at: Term) -> Term:
        element = Read(array, at)
        is_best = (element == reduction.beside(best, at)) | (element != element)
        return apply.where(
            is_best, terms.cast(at[along], counter), loops.identity("minimum", counter)
        )

    return reduction.finish(reduction.of("minimum", position), promotion.default("int64"))


@array_function
def argmax(x: Operand, /, *, axis: int | None = None, keepdims: bool = False) -> Any:
    """The position of the first greatest element, or of the first NaN."""
    return _position("argmax", "maximum", x, axis, keepdims)


@array_function
def argmin(x: Operand, /, *, axis: int | None = None, keepdims: bool = False) -> Any:
    """The position of the first least element, or of the first NaN."""
    return _position("argmin", "minimum", x, axis, keepdims)


def _scan(
    function: str, combiner: str, x: object, axis: int | None, dtype: object, include_initial: bool
) -> Traced:
    array = as_array(x, f"{function}: x")
    if axis is None and array.ndim > 1:
        raise ValueError(f"{function}: x has the shape {array.shape}, so axis must be given")
    array = flat(array) if axis is None else array
    along, name = as_axis(function, axis or 0, array.ndim), _total_type(function, array, dtype)
    wide, size = promotion.accumulator(name), array.shape[along]
    at = loops.new_indices(array.ndim)

    def step(totals: Traced, bound: loops.Bound) -> Traced:
        body = loops.Body(bound)
        total = apply.apply(combiner, Read(totals, at), terms.cast(Read(array, at), wide))
        place = [body.index(index) for index in replaced(at, along, at[along] + 1)]
        return loops.put(totals, place, body.scalar(total))

    totals = loops.fill(replaced(array.shape, along, size + 1), loops.identity(combiner, wide))
    if not sizes.is_same(array.size, 0):
        extents = {index.loop: extent for index, extent in zip(at, array.shape, strict=True)}
        totals = loops.in_order(extents, totals, step)
    if not include_initial:
        totals = views.extract(totals, views.along(totals, along, views.Cut(1, size)))
    return loops.cast(totals, name)


@array_function
def cumulative_sum(
    x: Operand, /, *, axis: int | None = None, dtype: object = None, include_initial: bool = False
) -> Any:
    """The running sums along an axis, after a leading 0 if `include_initial`."""
    return _scan("cumulative_sum", "add", x, axis, dtype, include_initial)


@array_function
def cumulative_prod(
    x: Operand, /, *, axis: int | None = None, dtype: object = None, include_initial: bool = False
) -> Any:
    """The running products along an axis, after a leading 1 if `include_initial`."""
    return _scan("cumulative_prod", "multiply", x, axis, dtype, include_initial)


@array_function
def diff(
    x: Operand, /, *, axis: int = -1, n: int = 1, prepend: Operand = None, append: Operand = None
) -> Any:
    """The differences of neighbours along an axis, taken `n` times."""
    array = as_array(x, "diff: x")
    axis = as_axis("diff", axis, array.ndim)
    if n < 0:
        raise ValueError(f"diff: n is {n}, but must not be negative")
    if n > 0 and not (prepend is None and append is None):
        ends = [
            as_array(each, "diff: an end") for each in (prepend, array, append) if each is not None
        ]
        dtype, edge = promotion.promote(ends), replaced(array.shape, axis, 1)
        ends = [e if e.ndim else loops.fill(edge, terms.convert(Read(e, ()), dtype)) for e in ends]
        array = join("diff", ends, axis)
    subtract = "not_equal" if array._dtype == "bool" else "subtract"
    for _ in range(n):
        if sizes.is_same(array.shape[axis], 0):
            break
        array = apply.apply(
            subtract, part(array, axis, slice(1, None)), part(array, axis, slice(-1))
        )
    return array._copy()
