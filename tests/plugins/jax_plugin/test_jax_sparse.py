"""Sparse operands: `el.sparse.Tensor` as a pytree, and JAX's own classes with traced indices."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental.sparse import BCOO, BCSR
from jax_cases import COORDINATES, GRAPH, assert_close, densified, normal, propagate

import einloom as el
from einloom.jax import op

X = normal(5, 3)


def unsorted_bcoo(values):
    """With a duplicate, and padding."""
    indices = jnp.asarray([[3, 1], [0, 4], [4, 5], [3, 1], [1, 0], [0, 1]])
    return BCOO((values, indices), shape=(4, 5))


def unsorted_bcsr(values):
    """With a duplicate, and padding."""
    columns, starts = jnp.asarray([4, 1, 0, 2, 2, 5]), jnp.asarray([0, 2, 3, 3, 5])
    return BCSR((values, columns, starts), shape=(4, 5))


def test_the_gradient_is_a_tensor_on_the_same_pattern():
    gradient = jax.jit(jax.grad(lambda a: propagate(a, X).sum()))(GRAPH)
    assert isinstance(gradient, el.sparse.Tensor) and gradient.format == "csr"
    expected = jax.grad(lambda v: jnp.tanh(densified(v) @ X).sum())(GRAPH.values)
    assert_close(gradient.values, expected)


def test_each_pattern_gets_its_own_result():
    other = el.sparse.from_coo(COORDINATES % 4, GRAPH.values, (4, 5), format="csr")
    f = jax.jit(propagate)
    for a in (GRAPH, other):
        assert_close(f(a, X), jnp.tanh(a.to_dense() @ X))


def test_gradients_follow_the_order_of_the_given_values():
    def loss(values):
        a = el.sparse.from_coo(COORDINATES[::-1], values, (4, 5), format="csr")
        return propagate(a, X).sum()

    expected = jax.grad(lambda v: jnp.tanh(densified(v[::-1]) @ X).sum())(GRAPH.values)
    assert_close(jax.grad(loss)(GRAPH.values), expected)


@pytest.mark.parametrize("make", [unsorted_bcoo, unsorted_bcsr])
def test_traced_indices(make):
    def differentiated(f):
        def loss(values, a):
            leaves, tree = jax.tree.flatten(a)
            return f(jax.tree.unflatten(tree, [values, *leaves[1:]])).sum()

        return jax.jit(jax.value_and_grad(loss))

    a = make(normal(6))
    expected = differentiated(lambda a: a.todense() ** 2 @ X)(a.data, a)
    assert_close(differentiated(op(lambda a: a * a @ X))(a.data, a), expected)


def test_a_result_on_traced_indices():
    a, scale = unsorted_bcoo(normal(6)), normal(5)
    product = jax.jit(op(el.multiply))(a, scale)
    assert type(product) is el.sparse.Tensor and product.nnz == 4
    assert_close(product.to_dense(), a.todense() * scale)
    chained = jax.jit(lambda a: op(el.multiply)(a, scale) @ X)(a)
    assert_close(chained, a.todense() * scale @ X)


def test_examples_with_patterns_of_their_own():
    dense = normal(2, 4, 5) * (normal(2, 4, 5) > 0)
    results = jax.vmap(lambda a: propagate(a, X))(BCOO.fromdense(dense, n_batch=1))
    assert_close(results, jnp.tanh(dense @ X))


def test_traced_indices_are_checked():
    a = BCOO((normal(1), jnp.asarray([[9, 1]])), shape=(4, 5))
    with pytest.raises(jax.errors.JaxRuntimeError, match="out of range"):
        jax.jit(propagate)(a, X).block_until_ready()


def test_a_shared_pattern_under_jit_and_vmap():
    def sampled(p, q):
        return el.einsum("ij,ik,jk->ij", GRAPH, p, q, out_format="csr").values

    def theirs(p, q):
        return GRAPH.values * (p @ q.T)[tuple(COORDINATES.T)]

    def transformed(f):
        return jax.jit(jax.vmap(jax.value_and_grad(lambda p: jnp.sin(f(p, X)).sum())))

    ps = normal(2, 4, 3)
    assert_close(transformed(sampled)(ps), transformed(theirs)(ps))


def test_a_new_pattern_works_only_without_jit():
    other = el.sparse.from_coo(np.array([[0, 1], [2, 2]]), normal(2), (4, 5), format="csr")

    def loss(values):
        return jnp.sum(el.add(GRAPH.with_values(values), other).values ** 2)

    expected = jax.grad(lambda v: jnp.sum((densified(v) + other.to_dense()) ** 2))(GRAPH.values)
    assert_close(jax.grad(loss)(GRAPH.values), expected)
    with pytest.raises(ValueError, match="must share an operand's pattern"):
        jax.jit(loss)(GRAPH.values)
