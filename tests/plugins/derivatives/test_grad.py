"""`el.grad`, and what a program says about itself."""

import math
import pickle

import numpy as np
import pytest
from derivative_cases import real
from derivative_checks import program_for
from numpy.testing import assert_allclose

import einloom as el
from einloom._transform.program import Sharding


@el.jit
def norm(x, w, power=2):
    return el.sqrt(el.sum((x @ w) ** power))


def test_gradients_for_any_size():
    gradient = el.grad(norm, argnums=(1, 0))
    for rows in (3, 4, 5):
        x, w = real(rows, 2), real(2)
        y = x @ w / np.linalg.norm(x @ w)
        of_w, of_x = gradient(x, w)
        assert_allclose(of_w, y @ x)
        assert_allclose(of_x, np.outer(y, w))


def test_a_named_size_stays_dynamic_through_keepdims():
    gradient = el.grad(lambda x: el.sum(x * el.sum(x, axis=-1, keepdims=True)))
    module = el.compile(gradient.lower(el.Spec(("n", 2), el.float64)))
    assert module[next(iter(module))](np.array([[1.0, 2.0]])).tolist() == [[6, 6]]


def test_it_is_a_function_like_any_other():
    x, w = real(3, 2), real(2)
    expected = w - x.sum(0) / (2 * np.sqrt((x @ w).sum()))
    step = el.jit(lambda x, w: w - el.grad(norm, 1)(x, w, power=1))
    lowered = step.lower(el.Spec(("n", 2), el.float64), w)
    assert_allclose(el.compile(lowered)["<lambda>"](x, w), expected)
    assert_allclose(w - pickle.loads(pickle.dumps(el.grad(norm, 1)))(x, w, 1), expected)


def test_second_derivative_at_a_tie():
    assert_allclose(el.grad(el.grad(lambda x: el.logaddexp(x, 0.0)))(0.0), 0.25)


def test_each_gradient_has_its_own_type_and_is_rounded_once():
    x, w = np.ones((600, 1), el.bfloat16), np.ones(1, np.float16)
    of_x, of_w = el.grad(lambda x, w: el.sum(x @ w), (0, 1))(x, w)
    assert (of_x.dtype, of_w.dtype) == (el.bfloat16, np.float16) and of_w == 600


def test_products_and_powers_at_zero():
    x = np.array([0.0, 2, 3])
    assert el.grad(lambda x, n: el.prod(x) + el.sum(x**n))(x, 2.0).tolist() == [6, 4, 6]


def test_a_scattered_maximum_shares_ties_equally():
    def peaks(x, rows):
        (i,) = el.indices(1)
        y = el.full((2,), -math.inf, dtype=x.dtype)
        y[rows[i]] = el.maximum(y[rows[i]], x[i])
        return el.sum(y)

    gradient = el.grad(peaks)(np.array([1.0, 1, 0, 1, 5]), np.array([0, 0, 0, 0, 1]))
    assert_allclose(gradient, [1 / 3, 1 / 3, 0, 1 / 3, 1])


def test_refusals():
    x = real(3)
    with pytest.raises(TypeError, match=r"shape \(3,\), but must give one real float scalar"):
        el.grad(el.exp)(x)
    with pytest.raises(TypeError, match="argument 1 of norm is int64"):
        el.grad(norm, 1)(x, np.arange(3))
    with pytest.raises(TypeError, match="argnums has 2"):
        el.grad(norm, 2)(x, x)


def test_an_unsupported_derivative_raises():
    halve = el.compile("""
    func.func @main(%x: f64) -> f64 {
      %one = arith.constant 1.0 : f64
      %r = scf.while (%v = %x) : (f64) -> f64 {
        %more = arith.cmpf ogt, %v, %one : f64
        scf.condition(%more) %v : f64
      } do {
      ^bb0(%v: f64):
        %root = math.sqrt %v : f64
        scf.yield %root : f64
      }
      return %r : f64
    }""")["main"]
    with pytest.raises(el.CompileError, match=r"4:\d+: .*derivative of 'scf.while'"):
        el.grad(halve)(0.5)


def test_the_digest_follows_the_code_alone():
    def digest(function):
        return program_for(function, [real(3), real(3)], dynamic=True)[0].digest

    first = digest(lambda x, y: x * y + 1)
    assert digest(lambda a, b: a * b + 1) == first
    assert digest(lambda x, y: x * y + 2) != first


def test_a_derivative_pickles_and_reuses_saved_products():
    x, w = real(3, 4), real(4, 2)
    forward = program_for(lambda x, w: el.sin(x @ w), [x, w])[0].saving((1,))
    backward = pickle.loads(pickle.dumps(forward.vjp((1,), (0,))))
    assert backward.inputs == (0, 3, 4)  # x, the saved product, and the cotangent
    assert_allclose(backward(x, x @ w, np.ones((3, 2)))[0], x.T @ np.cos(x @ w))


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (el.matmul, {((0, None), (0,)), ((1, 0), ("sum",)), ((None, 1), (1,))}),
        (lambda x, w: el.softmax(x @ w), {((0, None), (0,))}),
        (lambda x, w: el.mean(x @ w, axis=0), {((None, 1), (0,))}),
        (lambda x, w: el.max(x @ w), {((0, None), ("max",)), ((None, 1), ("max",))}),
    ],
)
def test_shardings(function, expected):
    program, _ = program_for(function, [real(2, 3), real(3, 4)], dynamic=True)
    assert set(program.shardings) == {Sharding(*each) for each in expected}
