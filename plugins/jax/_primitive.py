"""The primitive that runs a program, and its rules. Each rule runs another program.

One primitive with a jvp and a transpose gives both modes and every order, which `custom_jvp` and
`custom_vjp` do not.
"""

# Much of JAX has no annotations.
# mypy: allow-untyped-calls

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .._dtypes import numpy_dtype
from .._operations import NARROW
from .._sparse.pattern import Pattern
from .._transform.program import Program
from .._transform.signature import is_inexact
from . import _ffi
from ._ffi import Indexed, Source

Shape = tuple[Any, ...]


class PatternArgument(NamedTuple):
    """An argument that stands for a pattern. Any other is an array."""

    source: Pattern | Indexed
    arrays: tuple[Any, ...] = ()


call_p = Primitive("einloom")
call_p.multiple_results = True


def bind(program: Program, arguments: Sequence[Any], shapes: Sequence[Shape]) -> list[Any]:
    """The program's results, which have `shapes`."""
    if not shapes:
        return []
    sources = tuple(x.source if isinstance(x, PatternArgument) else None for x in arguments)
    groups = (x.arrays if isinstance(x, PatternArgument) else (x,) for x in arguments)
    operands = _equally_varying(list(itertools.chain.from_iterable(groups)))
    return list(call_p.bind(*operands, program=program, sources=sources, shapes=tuple(shapes)))


def result_shapes(program: Program, arguments: Sequence[Any]) -> list[Shape]:
    """None stands for a size that only running the program can tell."""

    def shape_of(x: Any) -> Shape:
        if not isinstance(x, PatternArgument):
            return jnp.shape(x)
        return (*x.source.shape, x.source.nnz if isinstance(x.source, Pattern) else None)

    return program.result_shapes(list(map(shape_of, arguments)), jax.core.min_dim, jax.core.max_dim)


def passed_as(dtype: str) -> Any:
    """XLA packs 4-bit integers in some buffers and not in others, so the primitive has bytes."""
    return numpy_dtype("int8" if dtype.endswith("int4") else dtype)


def is_narrow() -> bool:
    return not jax.config.read("jax_enable_x64")


def _equally_varying(operands: list[Any]) -> list[Any]:
    """Under `shard_map`, says that all differ between devices if one does.

    The gradient of one that does not is then summed over the devices.
    """
    own = [jax.typeof(x).manual_axis_type.varying for x in operands]
    every = frozenset().union(*own)
    return [
        x if axes == every else jax.lax.pcast(x, tuple(every - axes), to="varying")
        for x, axes in zip(operands, own, strict=True)
    ]


def _regroup(operands: Sequence[Any], sources: Sequence[Source]) -> list[Any]:
    """The inverse of what `bind` does to its arguments."""
    rest = iter(operands)

    def take(source: Source) -> Any:
        if source is None:
            return next(rest)
        count = source.array_count if isinstance(source, Indexed) else 0
        return PatternArgument(source, tuple(itertools.islice(rest, count)))

    return list(map(take, sources))


def _abstract_eval(*operands: Any, program: Program, shapes: Sequence[Shape], **_: Any) -> Any:
    like = operands[0] if operands else jax.core.ShapedArray((), bool)
    return [
        like.update(
            shape=shape,
            dtype=passed_as(result.dtype),
            weak_type=False,
            sharding=like.sharding.update(spec=jax.P(*[None] * len(shape))),
        )
        for shape, result in zip(shapes, program.results, strict=True)
    ]


_compiled = jax.jit(
    lambda *operands, **parameters: call_p.bind(*operands, **parameters),
    static_argnames=("program", "sources", "shapes"),
)


def _impl(*operands: Any, **parameters: Any) -> Any:
    with jax.disable_jit(False):
        return _compiled(*operands, **parameters)


def _lowering(
    ctx: Any, *operands: Any, program: Program, sources: Sequence[Source], **_: Any
) -> Any:
    lease = _ffi.bind(program.name, program, sources)
    ctx.module_context.add_keepalive(lease)
    return jax.ffi.ffi_lowering(_ffi.CALL)(ctx, *operands, key=lease.key)


def _jvp(
    primals: Sequence[Any],
    tangents: Sequence[Any],
    *,
    program: Program,
    sources: Sequence[Source],
    shapes: Sequence[Shape],
) -> tuple[list[Any], list[Any]]:
    arguments, seeds = _regroup(primals, sources), _regroup(tangents, sources)
    wrt = tuple(
        position
        for position, type in enumerate(program.arguments)
        if is_inexact(type) and not isinstance(seeds[position], ad.Zero)
    )
    varying = program.inexact_results if wrt else ()
    forward, saved = _saving(program, wrt, arguments) if varying else (program, [])
    results = bind(forward, arguments, [*shapes, *saved])
    found = {}
    if varying:
        derivative = forward.jvp(wrt, len(varying))
        offered = [*arguments, *results, *(seeds[position] for position in wrt)]
        computed = bind(derivative, derivative.pick(offered), [shapes[i] for i in varying])
        found = dict(zip(varying, computed, strict=True))
    return results[: len(shapes)], [
        found[i] if i in found else ad.Zero(jax.typeof(results[i]).to_tangent_aval())
        for i in range(len(shapes))
    ]


def _saving(
    program: Program, wrt: tuple[int, ...], arguments: Sequence[Any]
) -> tuple[Program, list[Shape]]:
    """The program with what its derivative needs, if JAX can hold that, and the added shapes."""
    forward, count = program.saving(wrt), len(program.results)
    shapes = result_shapes(forward, arguments)[count:]
    is_wide = any(result.dtype in NARROW for result in forward.results[count:])
    if (is_wide and is_narrow()) or any(size is None for shape in shapes for size in shape):
        return program, []
    return forward, shapes


def _transpose(
    cotangents: Sequence[Any], *operands: Any, program: Program, sources: Sequence[Source], **_: Any
) -> list[Any]:
    """The transpose of a linear program is its vjp, at any point."""
    arguments = _regroup(operands, sources)
    linear = tuple(i for i, x in enumerate(arguments) if ad.is_undefined_primal(x))
    given = tuple(i for i in program.inexact_results if not isinstance(cotangents[i], ad.Zero))
    if not given:
        return [None] * len(operands)
    backward = program.vjp(linear, given)
    results = [
        ad.UndefinedPrimal(x.aval if isinstance(x, ad.Zero) else jax.typeof(x)) for x in cotangents
    ]
    picked = backward.pick([*arguments, *results, *(cotangents[i] for i in given)])
    for x, type in zip(picked, backward.arguments, strict=True):
        # One with a dynamic size may be there just for that.
        if ad.is_undefined_primal(x) and not program.steps and None not in type.shape:
            raise ValueError(f"{program.name} is not linear, so it cannot be transposed")
    zeroed = [
        jnp.zeros(x.aval.shape, x.aval.dtype) if ad.is_undefined_primal(x) else x for x in picked
    ]
    gradients = iter(bind(backward, zeroed, [arguments[i].aval.shape for i in linear]))
    return [next(gradients) if ad.is_undefined_primal(x) else None for x in operands]


def _batch(
    operands: Sequence[Any],
    axes: Sequence[int | None],
    *,
    program: Program,
    sources: Sequence[Source],
    shapes: Sequence[Shape],
) -> tuple[list[Any], list[int]]:
    moved = [x if a is None else jnp.moveaxis(x, a, 0) for x, a in zip(operands, axes, strict=True)]
    batches = {i: x for i, x in enumerate(moved) if axes[i] is not None}
    grouped = _regroup(axes, sources)
    if any(isinstance(x, PatternArgument) and set(x.arrays) - {None} for x in grouped):
        # Examples with patterns of their own have nothing in common.
        def run(example: dict[int, Any]) -> list[Any]:
            own = [example.get(i, x) for i, x in enumerate(moved)]
            return bind(program, _regroup(own, sources), shapes)

        return jax.lax.map(run, batches), [0] * len(shapes)
    size = next(iter(batches.values())).shape[0]
    batched = tuple(i for i, axis in enumerate(grouped) if isinstance(axis, int))
    several = program.batch(batched, size if isinstance(size, int) else None)
    results = bind(several, _regroup(moved, sources), [(size, *shape) for shape in shapes])
    return results, [0] * len(shapes)


call_p.def_abstract_eval(_abstract_eval)
call_p.def_impl(_impl)
mlir.register_lowering(call_p, _lowering, platform="cpu")
ad.primitive_jvps[call_p] = _jvp
ad.primitive_transposes[call_p] = _transpose
batching.primitive_batchers[call_p] = _batch
