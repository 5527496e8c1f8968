"""Makes the functions of `einloom.linalg`."""

from collections.abc import Callable
from typing import Any

from .. import ir
from .._trace import apply, loops, promotion, terms, values
from .._trace.values import Traced
from ..ir import _builders
from .common import Operand, array_function


def named_op(name: str) -> Callable[..., Any]:
    def function(*ins: Operand, outs: Operand, **attributes: Any) -> Any:
        if isinstance(outs, tuple | list) and len(outs) == 1:
            (outs,) = outs
        init = apply.as_array(outs, f"linalg.{name}: outs")
        inputs = [_input(name, position, x, init) for position, x in enumerate(ins)]
        if maps := attributes.get("indexing_maps"):
            attributes["indexing_maps"] = [_in_this_context(each) for each in maps]
        result = _builders.named_op(name, inputs, (init._value, init._dtype), **attributes)
        return Traced(*result, init.shape)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"The op `linalg.{name}` of `ins`, starting from `outs`."
    published = array_function(function)
    published.__module__ = "einloom.linalg"
    return published


def _input(name: str, position: int, value: object, init: Traced) -> tuple[ir.Value, str]:
    """A tensor, or a scalar where the op takes one: a value to fill with, or a zero point."""
    role = f"linalg.{name}: input {position}"
    if not values.is_number(value):
        value = array = apply.as_array(value, role)
        takes_scalars = name.startswith(("fill", "quantized")) or name.endswith("_q")
        if array.ndim or not (takes_scalars or array._weak):
            return array._value, array._dtype
    term = apply.as_term(value, role)
    fits = term._weak and name != "fill_rng_2d" and promotion.promote([term, init]) == init._dtype
    scalar = loops.Body({}).scalar(terms.convert(term, init._dtype if fits else term._dtype))
    return scalar.value, scalar.dtype


def _in_this_context(map: object) -> object:
    if not isinstance(map, ir.AffineMap):
        return map
    return ir.AffineMap.get(map.n_dims, map.n_symbols, map.results)
