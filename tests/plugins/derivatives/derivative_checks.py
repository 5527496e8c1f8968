"""Checks a program's transformations against the program itself."""

import numpy as np
from numpy.testing import assert_allclose

import einloom as el
from einloom._transform.call import split, type_of
from einloom._transform.signature import Dynamic, is_inexact

_random = np.random.default_rng(1)


def program_for(function, operands, dynamic=False):
    """The program, and its arguments."""
    function = el.compile(function)["main"] if isinstance(function, str) else function
    call, operands = split(function, operands, {})

    def loosened(position, type):
        sizes = enumerate(type.shape)
        shape = tuple(Dynamic(f"{position}.{axis}", size) for axis, size in sizes)
        return type._replace(shape=shape) if dynamic else type

    program = call.program(tuple(loosened(*x) for x in enumerate(map(type_of, operands))))
    arguments = []
    for x in operands:
        arguments += [x, x.values] if isinstance(x, el.sparse.Tensor) else [x]
    return program, arguments


def like(x):
    noise = _random.standard_normal((2, *np.shape(x)))
    return np.asarray(noise[0] + 1j * noise[1] if x.dtype.kind == "c" else noise[0], x.dtype)


def _varying(program):
    return tuple(i for i, type in enumerate(program.arguments) if is_inexact(type))


def _moved(arguments, steps):
    return [np.asarray(x + steps[i]) if i in steps else x for i, x in enumerate(arguments)]


def check_forward(program, arguments):
    """Against central differences. Gives the derivative, and its arguments."""
    wrt, step = _varying(program), 1e-6
    seeds = [like(arguments[i]) for i in wrt]
    jvp = program.jvp(wrt)
    inputs = jvp.pick([*arguments, *program(*arguments), *seeds])
    ahead, behind = (
        program(*_moved(arguments, {i: h * seed for i, seed in zip(wrt, seeds, strict=True)}))
        for h in (step, -step)
    )
    for i, tangent in zip(program.inexact_results, jvp(*inputs), strict=True):
        assert_allclose(tangent, (ahead[i] - behind[i]) / (2 * step), rtol=1e-5, atol=1e-6)
    return jvp, inputs


def check_reverse(program, arguments, conjugate=False):
    """Against central differences along each argument in turn, with what `saving` adds."""
    wrt, given, step = _varying(program), program.inexact_results, 1e-6
    forward = program.saving(wrt)
    results = forward(*arguments)
    seeds = [like(results[i]) for i in given]
    vjp = forward.vjp(wrt, given, conjugate)
    inputs = vjp.pick([*arguments, *results, *seeds])

    def paired(cotangent, tangent):
        return np.sum((np.conj(cotangent) if conjugate else cotangent) * tangent).real

    def loss(steps):
        moved = forward(*_moved(arguments, steps))
        return sum(paired(seed, moved[i]) for i, seed in zip(given, seeds, strict=True))

    for i, gradient in zip(wrt, vjp(*inputs), strict=True):
        assert (gradient.shape, gradient.dtype) == (arguments[i].shape, arguments[i].dtype)
        direction = like(gradient)
        slope = (loss({i: step * direction}) - loss({i: -step * direction})) / (2 * step)
        assert_allclose(paired(gradient, direction), slope, rtol=1e-5, atol=1e-6)
    return vjp, inputs


def check_batch(program, arguments, batched=None, size=3):
    """Against one call for each example."""
    if batched is None:
        batched = tuple(i for i, type in enumerate(program.arguments) if type.format is None)

    def varied(x, n):
        return np.asarray(x * (1 - n / 8) if x.dtype.kind in "fc" else np.roll(x, n))

    examples = [
        [varied(x, n) if i in batched else x for i, x in enumerate(arguments)] for n in range(3)
    ]
    stacked = [
        np.stack(each) if i in batched else each[0]
        for i, each in enumerate(zip(*examples, strict=True))
    ]
    expected = zip(*(program(*example) for example in examples), strict=True)
    several = program.batch(batched, size)
    for result, each in zip(several(*stacked), expected, strict=True):
        if not isinstance(result, el.sparse.Tensor):
            assert_allclose(result, np.stack(each), rtol=1e-9, atol=1e-12)
    return several, stacked
