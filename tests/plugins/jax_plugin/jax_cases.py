"""Four kinds of kernel, each beside the same function in JAX's own operations."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import einloom as el
import einloom.jax

_random = np.random.default_rng(0)


def normal(*shape, dtype=jnp.float32):
    return jnp.asarray(_random.standard_normal(shape), dtype)


def assert_close(actual, expected, tolerance=1e-4):
    assert jax.tree.structure(actual) == jax.tree.structure(expected)
    for ours, theirs in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        np.testing.assert_allclose(
            np.asarray(ours, complex), np.asarray(theirs, complex), tolerance, tolerance
        )


@el.jit
def layer(x, w):
    return el.tanh(x @ w)


@el.jit
def quantized(x, scale, w):
    return el.sin(el.einsum("mk,kn->mn", x, w, out_dtype=el.float32) * scale)


@el.jit
def gathered_min_plus(a, b, rows):
    i, j, k = el.indices(3)
    c = el.full((a.shape[0], b.shape[1]), math.inf, dtype=a.dtype)
    c[i, j] = el.minimum(c[i, j], a[i, k] + el.sin(b[rows[k], j]))
    return c


@el.jit
def propagate(a, x):
    return el.tanh(el.einsum("ij,jk->ik", a, x))


WEIGHTS = jnp.asarray(_random.integers(-3, 4, (5, 3)), jnp.int8)
ROWS = jnp.asarray([2, 0, 2, 3, 1])
COORDINATES = np.array([[0, 1], [0, 4], [1, 0], [3, 1], [3, 2], [3, 3]])
GRAPH = el.sparse.from_coo(COORDINATES, normal(6), (4, 5), format="csr")


def densified(values):
    return jnp.zeros(GRAPH.shape, values.dtype).at[tuple(COORDINATES.T)].set(values)


class Case(NamedTuple):
    """Both functions take two arrays, of which the first may be cut into rows."""

    ours: Callable[..., Any]
    theirs: Callable[..., Any]
    arguments: tuple[Any, Any]
    tolerance: float = 1e-4


op = einloom.jax.op
CASES = {
    "dense": Case(op(layer), lambda x, w: jnp.tanh(x @ w), (normal(4, 5), normal(5, 3))),
    "mixed": Case(
        lambda x, scale: op(quantized)(x, scale, WEIGHTS),
        lambda x, scale: jnp.sin(x.astype(jnp.float32) @ WEIGHTS.astype(jnp.float32) * scale),
        (normal(4, 5, dtype=jnp.bfloat16), normal(3) / 4),
        tolerance=2e-2,
    ),
    "notation": Case(
        lambda a, b: op(gathered_min_plus)(a, b, ROWS),
        # With a product as a term, XLA fuses it in some places only, and loses the minimum.
        lambda a, b: jnp.min(a[:, :, None] + jnp.sin(b[ROWS]), axis=1),
        (normal(4, 5), normal(4, 3)),
    ),
    "sparse": Case(
        lambda x, values: op(propagate)(GRAPH.with_values(values), x.T).T,
        lambda x, values: jnp.tanh(densified(values) @ x.T).T,
        (normal(4, 5), GRAPH.values),
    ),
}
