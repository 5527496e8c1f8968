"""Each of JAX's transformations of each kind of kernel, against JAX's own operations."""

import jax
import jax.numpy as jnp
import pytest
from jax_cases import CASES, assert_close


def loss(f):
    return lambda *arguments: jnp.sum(jnp.cos(f(*arguments)))


def stacked(x, axis=0):
    return jnp.stack([x, x / 2, -x], axis)


def scanned(f):
    def run(x, y):
        def step(total, each):
            return total + f(each, y), None

        return jax.lax.scan(step, f(x, y), stacked(x))[0]

    return run


TRANSFORMATIONS = {
    "jit": lambda f: f,
    "grad": lambda f: jax.grad(loss(f), (0, 1)),
    "jvp": lambda f: lambda x, y: jax.jvp(f, (x, y), (jnp.cos(x), jnp.sin(y))),
    "vmap": lambda f: lambda x, y: jax.vmap(f, (1, 0))(stacked(x, 1), stacked(y)),
    "hessian": lambda f: jax.hessian(loss(f), 1),
    "scan": lambda f: jax.value_and_grad(loss(scanned(f)), (0, 1)),
}


@pytest.mark.parametrize("transformation", TRANSFORMATIONS)
@pytest.mark.parametrize("kind", CASES)
def test_under_jit(kind, transformation):
    ours, theirs, arguments, tolerance = CASES[kind]
    transform = TRANSFORMATIONS[transformation]
    expected = jax.jit(transform(theirs))(*arguments)
    assert_close(jax.jit(transform(ours))(*arguments), expected, tolerance)


@pytest.mark.parametrize("kind", ["dense", "sparse"])
def test_gradient_without_jit(kind):
    ours, theirs, arguments, tolerance = CASES[kind]
    transform = TRANSFORMATIONS["grad"]
    assert_close(transform(ours)(*arguments), jax.jit(transform(theirs))(*arguments), tolerance)


def test_reverse_over_reverse():
    ours, theirs, arguments, _ = CASES["dense"]

    def penalty(f):
        return jax.jit(jax.grad(loss(jax.grad(loss(jax.checkpoint(f)))), 1))

    assert_close(penalty(ours)(*arguments), penalty(theirs)(*arguments))


def test_vmap_is_one_native_call():
    ours, _, (x, w), _ = CASES["dense"]
    text = jax.jit(jax.vmap(ours, (0, None))).lower(stacked(x), w).as_text()
    assert text.count("custom_call") == 1 and "@einloom_call" in text
    assert "while" not in text and "callback" not in text
