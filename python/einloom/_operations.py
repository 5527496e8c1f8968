"""Finds a kernel for a call of `einsum`, `matmul` or `astype` that the extension has none for."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from . import _core, _library, _mlir
from ._dtypes import Kind, kind_of
from ._specialize import Choice, History, Operand, Pattern

_Typed = list[tuple[Pattern, str]]
_Builder = Callable[[_Typed, str | None, list[tuple[int, ...]]], bytes]

NARROW = {"int64": "int32", "uint64": "uint32", "float64": "float32", "complex128": "complex64"}

# The best order of three or more operands depends on their sizes. It is chosen anew when
# one has doubled or halved, which compiles only if the order is a new one.
_ORDER_TOLERANCE = 2

# Forgetting one costs a trace and a look into the disk cache.
_MAX_TRACED = 256

_history = History()


def einsum(key: Any, operands: Sequence[Any], dtype: str | None, narrow: bool) -> Choice:
    """The resolver of `einloom.einsum`. The key is the spec, or that and `out_format`."""
    spec, format = key if isinstance(key, tuple) else (key, None)
    if format is not None or _has_sparse(operands):
        resolver = _traced("einsum", spec, out_dtype=dtype, out_format=format)
        choice = resolver(None, operands, dtype, narrow)
    else:
        choice = _resolve(
            ("einsum", spec),
            *_settle_types([Operand(*operand) for operand in operands], dtype, narrow),
            lambda typed, result, sizes: _mlir.einsum_program(spec, typed, result, sizes=sizes),
        )
    return choice._replace(tolerance=_ORDER_TOLERANCE if len(operands) > 2 else 0)


def matmul(_: None, operands: Sequence[Any], dtype: str | None, narrow: bool) -> Choice:
    """The resolver of `einloom.matmul`."""
    if _has_sparse(operands):
        return _traced("matmul", out_dtype=dtype)(None, operands, dtype, narrow)
    return _resolve(
        "matmul",
        *_settle_types([Operand(*operand) for operand in operands], dtype, narrow),
        lambda typed, result, sizes: _mlir.matmul_program(typed[0], typed[1], result, sizes=sizes),
    )


def astype(_: None, operands: Sequence[Any], dtype: str, narrow: bool) -> Choice:
    """The resolver of `einloom.astype`."""
    if _has_sparse(operands):
        return _traced("astype", dtype=dtype)(None, operands, dtype, narrow)
    return _resolve(
        "astype",
        [Operand(*operands[0])],
        dtype,
        lambda typed, result, sizes: _mlir.astype_program(typed[0], dtype),
    )


def forget() -> None:
    """Start afresh, so that the next calls follow the environment as it is then."""
    _history.clear()
    _traced.cache_clear()
    _core.forget_variants()


def _has_sparse(operands: Sequence[Any]) -> bool:
    return any(Operand(*operand).format for operand in operands)


@functools.lru_cache(_MAX_TRACED)
def _traced(name: str, *leading: object, **options: object) -> Callable[..., Choice]:
    """The resolver of `name(*leading, *operands, **options)`. Only the tracer knows formats."""
    from ._trace import contractions
    from ._trace.jit import Resolver
    from ._trace.program import Tracer

    function = getattr(contractions, name)
    return Resolver(Tracer(located=False), lambda traced: function(*leading, *traced, **options))


def _resolve(name: Hashable, operands: list[Operand], dtype: str | None, build: _Builder) -> Choice:
    dtypes = [operand.dtype for operand in operands]
    sizes = [operand.shape for operand in operands]
    family = (name, dtype, *dtypes, *map(len, sizes))
    source, shapes = _history.build(
        family, operands, lambda shapes: build(list(zip(shapes, dtypes, strict=True)), dtype, sizes)
    )
    layouts = _history.layouts(family, operands, shapes)
    program = _library.Program(source, function="main", layouts=layouts)
    library = _library.load(program, _library.current_settings())
    return Choice(library.kernels["main"], library)


def _settle_types(
    operands: list[Operand], dtype: str | None, narrow: bool
) -> tuple[list[Operand], str | None]:
    """Apply the rules that the builders know nothing of: weak numbers and JAX's 32 bits."""
    if dtype is not None or not operands:
        return operands, dtype
    if not narrow and not any(operand.is_number for operand in operands):
        return operands, None
    arrays = [operand.dtype for operand in operands if not operand.is_number]
    numbers = [operand.dtype for operand in operands if operand.is_number]
    result = _mlir.promote(*arrays) if arrays else "bool"
    for number in numbers:
        result = promote_weakly(result, number)
    if narrow and result in NARROW:
        result = dtype = NARROW[result]
    return [o._replace(dtype=result) if o.is_number else o for o in operands], dtype


def promote_weakly(strong: str, number: str) -> str:
    """NumPy 2's rule: a Python number decides the type only if its kind is the higher."""
    mine, theirs = (
        Kind.SIGNED if kind is Kind.UNSIGNED else kind for kind in map(kind_of, (strong, number))
    )
    if theirs <= mine:
        return strong
    return _mlir.promote(strong, "complex64") if mine is Kind.FLOAT else number
