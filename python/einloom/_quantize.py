"""Weights as 8-bit or 4-bit integers, with a scale for each group along the last axis.

To the compiler, such a tensor is one more cheap generic, which fusion inlines into each reader:

    w[n, k] = scales[n, k // group_size] * nibble k % 8 of words[n, k // 8]
"""

from collections.abc import Hashable, Sequence
from typing import Any, Self

from . import _array as xp
from . import _core, ir
from ._composite import Composite
from ._dtypes import DType, as_dtype
from ._trace import apply, promotion, sizes, values
from ._trace.jit import Jit
from ._trace.scalars import Scalar
from ._trace.values import Traced
from .dialects import arith, linalg

# Eight 4-bit integers share a word, so that a vector of them is one broadcast and two shifts.
_PER_WORD = 8

_FLOATS = ("float16", "bfloat16", "float32", "float64")


class QuantizedTensor(Composite):
    """What `quantize` gives. As an operand it stands for what `dequantize` gives."""

    __slots__ = ("_integers", "_scales", "_static")
    __array_ufunc__ = None

    _integers: Any
    _scales: Any
    _static: tuple[int, int, int, str]  # bits, group size, size of the last axis, dtype

    def __init__(self) -> None:
        raise TypeError("a quantised tensor comes from einloom.quantize")

    @property
    def bits(self) -> int:
        return self._static[0]

    @property
    def group_size(self) -> int:
        return self._static[1]

    @property
    def shape(self) -> tuple[Any, ...]:
        return (*self._scales.shape[:-1], self._static[2])

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> DType:
        return as_dtype(self._static[3], "dtype")

    @property
    def T(self) -> Any:
        """The transpose of what it stands for, which costs nothing inside `jit`."""
        return xp.matrix_transpose(self)

    def __matmul__(self, other: object) -> Any:
        return _core.matmul(self, other)

    def __rmatmul__(self, other: object) -> Any:
        return _core.matmul(other, self)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._unflatten, self._flatten()

    def __repr__(self) -> str:
        return (
            f"<einloom {self.shape} {self.dtype.name} tensor in {self.bits} bits, "
            f"groups of {self.group_size}>"
        )

    def _flatten(self) -> tuple[Sequence[Any], Hashable]:
        return (self._integers, self._scales), self._static

    @classmethod
    def _unflatten(cls, arrays: Sequence[Any], static: Any) -> Self:
        self = object.__new__(cls)
        self._integers, self._scales = arrays
        self._static = static
        return self

    def _as_array(self) -> Traced:
        integers, scales, dtype = self._integers, self._scales, self._static[3]
        rank = scales.ndim
        *leading, last = map(ir.AffineExpr.get_dim, range(rank))
        init = values.empty(self.shape, dtype)
        op = linalg.GenericOp(
            [init._value.type],
            [integers._value, scales._value],
            [init._value],
            [
                ir.AffineMap.get(rank, 0, [*leading, ir.AffineExpr.get_floor_div(last, stretch)])
                for stretch in (_PER_WORD if self.bits == 4 else 1, self.group_size, 1)
            ],
            ["parallel"] * rank,
        )
        block = op.region.blocks.append(
            *(ir.ShapedType(x._value.type).element_type for x in (integers, scales, init))
        )
        with ir.InsertionPoint(block):
            integer = Scalar(block.arguments[0], integers._dtype)
            if self.bits == 4:
                integer = _nibble(integer, linalg.index(rank - 1))
            scale = Scalar(block.arguments[1], scales._dtype)
            linalg.yield_([(integer.cast(scales._dtype) * scale).cast(dtype).value])
        return Traced(op.result, dtype, init.shape)


def _nibble(word: Scalar, index: ir.Value) -> Scalar:
    """The first of a word's integers is in its highest bits."""
    place = Scalar.of_index(arith.remui(index, sizes.as_value(_PER_WORD))).cast("int32")
    shift = arith.shli(place.value, Scalar.constant(2, "int32").value)
    return Scalar(
        arith.shrsi(arith.shli(word.value, shift), Scalar.constant(28, "int32").value), "int32"
    )


def _grouped(x: Any, size: int) -> Any:
    """`x` with its last axis cut into runs of `size`, the last filled up with zeros."""
    missing = -x.shape[-1] % size
    padded = xp.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, missing)]) if missing else x
    return xp.reshape(padded, (*x.shape[:-1], padded.shape[-1] // size, size))


def _encode(w: Any, bits: int, group_size: int) -> tuple[Any, Any]:
    if w.dtype.name not in _FLOATS:
        raise TypeError(f"quantize: w has the type {w.dtype.name}, but must be one of {_FLOATS}")
    if w.ndim == 0:
        raise ValueError("quantize: w has no axis, but its groups lie along the last")
    length, largest = int(w.shape[-1]), 2 ** (bits - 1) - 1
    wide = _core.astype(w, promotion.accumulator(w.dtype.name))
    groups = _grouped(wide, max(min(group_size, length), 1))
    scales = xp.max(xp.abs(groups), axis=-1) / largest
    steps = xp.clip(xp.round(groups / scales[..., None]), -largest, largest)
    integers = _core.astype(steps, "int8")  # 0 for 0 / 0
    integers = xp.reshape(integers, (*w.shape[:-1], groups.shape[-2] * groups.shape[-1]))
    integers = integers[..., :length]
    if bits == 8:
        return integers, scales
    nibbles = _core.astype(_grouped(integers, _PER_WORD), "int32") & 15
    shifts = xp.arange(28, -4, -4, dtype="int32")
    return xp.sum(nibbles << shifts, axis=-1, dtype="int32"), scales


def _decode(q: Any) -> Any:
    return apply.as_array(q, "dequantize: q")


_encode.__name__, _decode.__name__ = "quantize", "dequantize"
_ENCODE, _DECODE = Jit(_encode, builtin=True), Jit(_decode, builtin=True)


def quantize(w: Any, bits: int = 4, group_size: int = 32) -> QuantizedTensor:
    """`w` as integers of 4 or 8 bits, each group along its last axis with a scale of its own.

    The largest magnitude of a group becomes 7 or 127. The last group may be short.
    """
    for name, value in (("bits", bits), ("group_size", group_size)):
        if type(value) is not int:
            raise TypeError(f"quantize: {name} is {value!r}, but must be an int")
    if bits not in (4, 8):
        raise ValueError(f"quantize: bits is {bits}, but must be 4 or 8")
    if not 1 <= group_size < 2**31:
        raise ValueError(f"quantize: group_size is {group_size}, but must be from 1 to 2**31 - 1")
    if hasattr(w, "detach"):
        w = w.detach()  # rounding has no gradient to follow
    arrays = _ENCODE(w, bits, group_size)
    dtype = as_dtype(w.dtype, "quantize: w").name
    return QuantizedTensor._unflatten(arrays, (bits, group_size, int(w.shape[-1]), dtype))


def dequantize(q: QuantizedTensor) -> Any:
    """The array that `q` stands for, in the type and the framework of the one that it came from."""
    if not isinstance(q, QuantizedTensor):
        raise TypeError(f"dequantize: q is of type {type(q).__name__}, but must come from quantize")
    return _DECODE(q)
