"""Functions that rearrange elements and compute none."""

from collections.abc import Sequence
from typing import Any

from .. import ir
from .._trace import apply, loops, promotion, sizes, terms, values, views
from .._trace.apply import as_array
from .._trace.sizes import Dim
from .._trace.terms import Read
from .._trace.values import Traced
from ..dialects import tensor
from .common import (
    Axes,
    Operand,
    ShapeLike,
    array_function,
    as_axes,
    as_axis,
    as_list,
    as_shape,
    replaced,
)


def flat(x: Traced) -> Traced:
    return views.reshape(x, [x.size])


def part(x: Traced, axis: int, key: object) -> Any:
    """`x[key]` along one axis."""
    return x[(*[slice(None)] * axis, key)]._copy()


def _stretch(x: Traced, shape: Sequence[Dim]) -> Traced:
    if sizes.is_same_shape(x.shape, shape):
        return x._copy()
    return loops.tabulate(shape, lambda *at: apply.stretched(x, shape, at))


@array_function
def broadcast_to(x: Operand, /, shape: ShapeLike) -> Any:
    """`x` repeated along new leading axes, and along its axes of size 1."""
    array, target = as_array(x, "broadcast_to: x"), as_shape("broadcast_to", shape)
    apply.check_stretch("broadcast_to: x", array.shape, target)
    return _stretch(array, target)


@array_function
def broadcast_arrays(*arrays: Operand) -> Any:
    """The arrays, each broadcast to their common shape."""
    parts = [as_array(x, f"broadcast_arrays: array {i}") for i, x in enumerate(arrays)]
    shape = apply.broadcast_shapes("broadcast_arrays", [x.shape for x in parts])
    return tuple(_stretch(x, shape) for x in parts)


@array_function
def meshgrid(*arrays: Operand, indexing: str = "xy") -> Any:
    """For each vector, the grid that varies along its axis. "xy" swaps the first two axes."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing is {indexing!r}, but must be 'xy' or 'ij'")
    vectors = [flat(as_array(x, f"meshgrid: array {i}")) for i, x in enumerate(arrays)]
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shape = [vectors[axis].size for axis in axes]

    def grid(vector: Traced, axis: int) -> Traced:
        return loops.tabulate(shape, lambda *at: Read(vector, [at[axis]]))

    return tuple(map(grid, vectors, axes))


def _as_arrays(function: str, arrays: object) -> list[Traced]:
    if not isinstance(arrays, tuple | list):
        raise TypeError(f"{function}: arrays is {arrays!r}, but must be a tuple or list of them")
    if not arrays:
        raise ValueError(f"{function}: there are no arrays, but at least one is needed")
    return [as_array(x, f"{function}: array {i}") for i, x in enumerate(arrays)]


def join(function: str, arrays: Sequence[Traced], axis: int) -> Traced:
    dtype, shape = promotion.promote(arrays), list(arrays[0].shape)
    for i, x in enumerate(arrays):
        values.require_dense(x, "joined with others")
        if x.ndim != len(shape):
            raise ValueError(
                f"{function}: array {i} has {x.ndim} dimensions, but array 0 has {len(shape)}"
            )
        for each, size in enumerate(x.shape):
            if each != axis:
                message = f"{function}: axis {each} is {{}} in array 0 but {{}} in array {i}"
                shape[each] = sizes.require_same(shape[each], size, message)
    shape[axis] = sum(x.shape[axis] for x in arrays)
    pieces = [loops.cast(x, dtype)._value for x in arrays if not sizes.is_same(x.size, 0)]
    if not pieces:
        return values.empty(shape, dtype)
    return Traced(tensor.concat(values.tensor_type(shape, dtype), axis, pieces), dtype, shape)


@array_function
def concat(arrays: Sequence[Operand], /, *, axis: int | None = 0) -> Any:
    """The arrays joined along an axis that they have, or flattened first for None."""
    parts = _as_arrays("concat", arrays)
    if axis is None:
        return join("concat", [flat(x) for x in parts], 0)
    return join("concat", parts, as_axis("concat", axis, parts[0].ndim))


@array_function
def stack(arrays: Sequence[Operand], /, *, axis: int = 0) -> Any:
    """The arrays joined along a new axis."""
    parts = _as_arrays("stack", arrays)
    axis = as_axis("stack", axis, parts[0].ndim + 1)
    dtype = promotion.promote(parts)
    return join("stack", [_with_axis(loops.cast(x, dtype), axis) for x in parts], axis)


@array_function
def unstack(x: Operand, /, *, axis: int = 0) -> Any:
    """The arrays that `stack` would join into `x`."""
    array = as_array(x, "unstack: x")
    axis = as_axis("unstack", axis, array.ndim)
    return tuple(part(array, axis, position) for position in range(array.shape[axis]))


def _with_axis(x: Traced, axis: int) -> Traced:
    return views.reshape(x, [*x.shape[:axis], 1, *x.shape[axis:]])


@array_function
def expand_dims(x: Operand, /, axis: int = 0) -> Any:
    """`x` with a new axis of size 1."""
    array = as_array(x, "expand_dims: x")
    return _with_axis(array, as_axis("expand_dims", axis, array.ndim + 1))


@array_function
def squeeze(x: Operand, /, axis: int | Sequence[int]) -> Any:
    """`x` without the given axes, which have size 1."""
    array = as_array(x, "squeeze: x")
    axes = as_axes("squeeze", as_list(axis), array.ndim)
    for each in axes:
        sizes.require_same(array.shape[each], 1, f"squeeze: axis {each} is {{}}, but must be {{}}")
    cuts = [views.Cut(0, None if each in axes else n) for each, n in enumerate(array.shape)]
    return views.extract(array, cuts)


@array_function
def reshape(x: Operand, /, shape: ShapeLike, *, copy: bool | None = None) -> Any:
    """The elements of `x` in another shape, of which one size may be -1."""
    array = as_array(x, "reshape: x")
    given = [sizes.as_dim(size, "reshape: a size") for size in as_list(shape)]
    message = f"reshape: x has the shape {sizes.describe(array.shape)} and so {{}} elements, "
    message += f"but the shape {sizes.describe(given)} holds {{}}"
    free = [axis for axis, size in enumerate(given) if sizes.is_same(size, -1)]
    if len(free) > 1:
        raise ValueError(f"reshape: the shape {tuple(given)} has more than one -1")
    for axis in free:
        known = sizes.product(as_shape("reshape", replaced(given, axis)))
        sizes.require(known - 1, ValueError, "reshape: a size of -1 needs the others to be nonzero")
        given[axis] = array.size // known
    target = as_shape("reshape", given)
    sizes.require_same(array.size, sizes.product(target), message)
    return views.reshape(array, target)


def _permute(x: Traced, order: Sequence[int]) -> Traced:
    if list(order) == sorted(order):
        return x._copy()
    shape = [x.shape[axis] for axis in order]
    return loops.tabulate(shape, lambda *at: Read(x, [at[order.index(a)] for a in range(x.ndim)]))


@array_function
def permute_dims(x: Operand, /, axes: Sequence[int]) -> Any:
    """`x` with its axes in the order `axes`."""
    array = as_array(x, "permute_dims: x")
    order = as_axes("permute_dims", as_list(axes), array.ndim)
    if len(order) != array.ndim:
        raise ValueError(f"permute_dims: axes is {axes}, but x has {array.ndim} dimensions")
    return _permute(array, order)


@array_function
def moveaxis(x: Operand, source: Axes, destination: Axes, /) -> Any:
    """`x` with some axes moved, and the others in their order."""
    array = as_array(x, "moveaxis: x")
    moved, places = (as_axes("moveaxis", as_list(a), array.ndim) for a in (source, destination))
    if len(moved) != len(places):
        raise ValueError(f"moveaxis: source has {len(moved)} axes, but destination {len(places)}")
    order = [axis for axis in range(array.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return _permute(array, order)


@array_function
def flip(x: Operand, /, *, axis: Axes = None) -> Any:
    """`x` in reverse along the given axes, or all."""
    array = as_array(x, "flip: x")
    axes = as_axes("flip", axis, array.ndim)
    return array[
        tuple(slice(None, None, -1 if a in axes else 1) for a in range(array.ndim))
    ]._copy()


@array_function
def roll(x: Operand, /, shift: int | Sequence[int], *, axis: Axes = None) -> Any:
    """`x` shifted in a circle along axes, or in its flattened order for None."""
    array = as_array(x, "roll: x")
    if axis is None:
        return views.reshape(roll(flat(array), sum(as_list(shift)), axis=0), array.shape)
    axes, shifts = [as_axis("roll", each, array.ndim) for each in as_list(axis)], as_list(shift)
    shifts *= len(axes) if len(shifts) == 1 else 1
    if len(shifts) != len(axes):
        raise ValueError(f"roll: there are {len(shifts)} shifts for {len(axes)} axes")
    for each, distance in zip(axes, shifts, strict=True):
        size = array.shape[each]
        seam = sizes.minimum(-sizes.as_dim(distance, "roll: shift") % sizes.maximum(size, 1), size)
        cuts = views.Cut(seam, size - seam), views.Cut(0, seam)
        array = join(
            "roll", [views.extract(array, views.along(array, each, c)) for c in cuts], each
        )
    return array._copy()


@array_function
def repeat(x: Operand, repeats: int, /, *, axis: int | None = None) -> Any:
    """Each element `repeats` times in a row. An array of counts would make the shape data."""
    array = as_array(x, "repeat: x")
    array = flat(array) if axis is None else array
    at = as_axis("repeat", axis or 0, array.ndim)
    if isinstance(repeats, Traced | tuple | list):
        raise TypeError("repeat: repeats is an array, which would make the shape depend on data")
    (count,), size = as_shape("repeat", repeats), array.shape[at]
    spread = loops.tabulate(
        replaced(array.shape, at, size, count), lambda *i: Read(array, replaced(i, at + 1))
    )
    return views.reshape(spread, replaced(array.shape, at, size * count))


@array_function
def tile(x: Operand, repetitions: Sequence[int], /) -> Any:
    """Copies of `x` side by side, as many along each axis as `repetitions` says."""
    array, counts = as_array(x, "tile: x"), as_shape("tile", repetitions)
    shape = [1] * (len(counts) - array.ndim) + list(array.shape)
    pairs = list(zip([1] * (array.ndim - len(counts)) + list(counts), shape, strict=True))
    array = views.reshape(array, shape)
    spread = loops.tabulate([n for pair in pairs for n in pair], lambda *at: Read(array, at[1::2]))
    return views.reshape(spread, [count * size for count, size in pairs])


@array_function
def pad(
    x: Operand, pad_width: ShapeLike, mode: str = "constant", *, constant_values: Operand = 0
) -> Any:
    """`x` in a border of one value.

    `pad_width` is one width, one `(before, after)` pair, or such a pair for each axis.
    """
    array = as_array(x, "pad: x")
    values.require_dense(array, "padded")
    if mode != "constant":
        raise ValueError(f"pad: mode is {mode!r}, but must be 'constant'")
    widths = as_list(pad_width)
    pairs = widths if all(isinstance(each, tuple | list) for each in widths) else [widths]
    if len(pairs) not in (1, array.ndim) or any(len(pair) not in (1, 2) for pair in pairs):
        raise ValueError(
            f"pad: pad_width is {pad_width}, but must be an int, a pair, or {array.ndim} pairs"
        )
    pairs = pairs * array.ndim if len(pairs) == 1 else pairs
    before, after = (as_shape("pad", [pair[end] for pair in pairs]) for end in (0, -1))
    shape = [sum(parts) for parts in zip(before, array.shape, after, strict=True)]
    border = terms.convert(apply.as_term(constant_values, "pad: constant_values"), array._dtype)
    if sizes.is_same_shape(shape, array.shape):
        return array._copy()
    if sizes.is_same(array.size, 0):
        return loops.fill(shape, border)
    value = loops.Body({}).scalar(border).value
    (low, static_low), (high, static_high) = values.split_sizes(before), values.split_sizes(after)
    type = values.tensor_type(shape, array._dtype)
    op = tensor.PadOp(type, array._value, low, high, static_low, static_high)
    with ir.InsertionPoint(op.region.blocks.append(*[ir.IndexType.get()] * array.ndim)):
        tensor.yield_(value)
    return Traced(op.result, array._dtype, shape)
