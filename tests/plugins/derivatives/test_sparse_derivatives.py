"""Derivatives and batches of programs with sparse operands."""

import os

import numpy as np
import pytest
from derivative_cases import real
from derivative_checks import check_batch, check_forward, check_reverse, program_for

import einloom as el


def matrix(format="csr", shape=(4, 6), seed=0):
    coordinates = np.argwhere(np.random.default_rng(seed).random(shape) < 0.4)
    return el.sparse.from_coo(coordinates, real(len(coordinates)), shape, format=format)


def layer(a, x, w):
    return el.tanh(a @ (x @ w))


def attention(a, p, q):
    scores = el.einsum("ij,ik,jk->ij", a, p, q, out_format="csr")
    return scores, el.tanh(scores) @ q


def subscripted(a, x, rows):
    i, j = el.indices(2)
    y = el.zeros((a.shape[0],), dtype=x.dtype)
    y[i] += a[i, j] * x[rows[j]] * x[0]
    return y, el.einsum("ii->i", a)


CASES = {
    "subscripted": (subscripted, matrix(shape=(5, 5)), real(3), np.array([2, 0, 1, 1, 2])),
    "layer": (layer, matrix(), real(6, 3), real(3, 2)),
    "blocks": (layer, matrix(el.sparse.bsr(2, 2)), real(6, 3), real(3, 2)),
    "attention": (attention, matrix("coo"), real(4, 3), real(6, 3)),
    "masked": (lambda a, p, q: el.sum(a * el.exp(p @ q), axis=0), matrix(), real(4, 3), real(3, 6)),
    "sum": (lambda a, b: (el.sin(a + b), a * b), matrix(), matrix("csc", seed=1)),
    "product": (lambda a, b: a @ b, matrix(), matrix(shape=(6, 3))),
    "sparse_product": (
        lambda a, b: el.einsum("ij,jk->ik", a, b, out_format="csr"),
        matrix(),
        matrix(shape=(6, 3)),
    ),
    "dense_result": (lambda a: (el.exp(a), el.max(a, axis=1), a.convert("csc")), matrix()),
    "mttkrp": (
        lambda t, b, c: el.einsum("ijk,jr,kr->ir", t, b, c),
        matrix("csf", (3, 4, 2)),
        real(4, 3),
        real(2, 3),
    ),
}


def build(name):
    function, *operands = CASES[name]
    return program_for(function, operands)


@pytest.mark.parametrize("name", CASES)
def test_reverse(name):
    check_reverse(*build(name))


@pytest.mark.parametrize("name", CASES if os.getenv("EINLOOM_TEST_ALL") else ["attention"])
def test_forward_batch_and_second_order(name):
    program, arguments = build(name)
    check_forward(program, arguments)
    check_batch(program, arguments)
    check_reverse(*check_reverse(program, arguments))


def test_gradient_of_a_product_of_diagonals():
    a, b = (el.sparse.from_coo([[0, 0], [1, 1]], np.array(v), (2, 2)) for v in ([1.0, 2], [3.0, 5]))
    assert el.grad(lambda a, b: el.sum(a @ b))(a, b).values.tolist() == [3, 5]


def test_memory_follows_the_entries():
    size = 1 << 20  # whose square no machine could hold
    a = el.sparse.from_coo(
        [[0, 5], [size - 1, 7]], np.array([2, 3], np.float32), (size, size), "csr"
    )
    x = np.ones((size, 2), np.float32)

    def loss(a, p, q):
        return el.sum(a @ p) + el.sum(a * (p @ q.T) ** 2)

    of_a, of_p, of_q = el.grad(loss, (0, 1, 2))(a, x, x)
    assert of_a.values.tolist() == [6, 6]
    assert (of_p.sum(), of_q.sum()) == (10 + 40, 40)


def test_an_empty_sum_leaves_the_gradient_its_pattern():
    a = el.sparse.from_coo([[0, 1], [1, 0]], np.array([1.0, 2.0]), (2, 2))
    nothing = el.sparse.from_coo([], np.zeros(0), (0, 2, 2))
    gradient = el.grad(lambda a, b: el.einsum("ij,kij->", a, b))(a, nothing)
    assert gradient.values.tolist() == [0, 0]
