"""`einsum`, `matmul` and `astype` while a function is traced. The extension calls them by name.

The compiler's builders check the operands and make the ops. What is left is the result's shape
in terms of dynamic sizes.
"""

from collections.abc import Sequence
from typing import Any

from ..ir import _builders
from . import apply, loops, promotion, sizes, terms, values
from .sizes import Dim, Shape
from .state import current
from .terms import Read, Term
from .values import Traced


def einsum(
    spec: str,
    /,
    *operands: object,
    out_dtype: object = None,
    out_format: object = None,
    out: object = None,
) -> Traced:
    if not isinstance(spec, str):
        raise TypeError(f'einsum: the first argument is {spec!r}, but must be like "mk,kn->mn"')
    with current().at_user_line():
        arrays, dtype = _prepare("einsum", operands, out_dtype, out)
        typed = [(x._value, x._dtype) for x in arrays]
        _builders.check_einsum(spec, typed, hints := _hints(arrays))
        shape, format = _result_shape("einsum", spec.replace(" ", ""), arrays), None
        if out_format is not None:
            format = values.parse_format(out_format, shape, "einsum: out_format")
        result = _builders.einsum(spec, typed, dtype, hints, current().encoding(format))
        return Traced(*result, shape)


def matmul(a: object, b: object, *, out_dtype: object = None, out: object = None) -> Traced:
    with current().at_user_line():
        (x, y), dtype = _prepare("matmul", [a, b], out_dtype, out)
        result = _builders.matmul((x._value, x._dtype), (y._value, y._dtype), dtype, _hints([x, y]))
        inner = x.shape[-1], y.shape[max(y.ndim - 2, 0)]
        sizes.require_same(*inner, "matmul: the inner size is {} in operand 0 but {} in operand 1")
        batch = apply.broadcast_shapes("matmul", [x.shape[:-2], y.shape[:-2]])
        return Traced(*result, (*batch, *x.shape[-2:-1], *y.shape[1:][-1:]))


def astype(x: object, dtype: object, *, copy: bool = True, device: object = None) -> Any:
    name = promotion.request(dtype, "astype: dtype")
    if isinstance(x, Term):
        return terms.cast(x, name)
    with current().at_user_line():
        return loops.cast(apply.as_array(x, "astype: x"), name)


def _prepare(
    function: str, operands: Sequence[object], out_dtype: object, out: object
) -> tuple[list[Traced], str | None]:
    if out is not None:
        raise TypeError(f"{function}: out= cannot be traced; pass it to the einloom.jit function")
    arrays = [apply.as_array(x, f"{function}: operand {i}") for i, x in enumerate(operands)]
    if out_dtype is not None:
        return arrays, promotion.request(out_dtype, f"{function}: out_dtype")
    if all(x._dtype in promotion.STORAGE_TYPES for x in arrays):
        return arrays, None  # which the builder refuses
    dtype = promotion.promote(arrays)
    return [_convert(x, dtype) if x._weak else x for x in arrays], dtype


def _convert(number: Traced, dtype: str) -> Traced:
    return loops.tabulate((), lambda: terms.convert(Read(number, ()), dtype))


def _hints(arrays: Sequence[Traced]) -> Any:
    hints = [[sizes.hint(size) for size in x.shape] for x in arrays]
    return None if any(None in shape for shape in hints) else hints


def _result_shape(function: str, spec: str, arrays: Sequence[Traced]) -> Shape:
    inputs, arrow, output = spec.replace("...", ".").partition("->")
    batches: list[Shape] = []
    letters: dict[str, Dim] = {}
    for term, x in zip(inputs.split(","), arrays, strict=True):
        before, _, after = term.partition(".")
        end = x.ndim - len(after)
        batches.append(x.shape[len(before) : end])
        named = (*x.shape[: len(before)], *x.shape[end:])
        for letter, size in zip(before + after, named, strict=True):
            if sizes.is_same(letters.get(letter, 1), 1):
                letters[letter] = size
            elif not sizes.is_same(size, 1):
                message = f"{function}: index {letter} is both {{}} and {{}}"
                letters[letter] = sizes.require_same(letters[letter], size, message)
    if not arrow:
        output = "." + "".join(sorted(each for each in letters if inputs.count(each) == 1))
    batch = apply.broadcast_shapes(function, batches)
    return tuple(size for each in output for size in (batch if each == "." else [letters[each]]))
