"""Arguments, results and errors of `einloom.jax.op`, and plain calls on tracers."""

import gc
import math
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax_cases import assert_close, layer, normal

import einloom as el
from einloom.jax import _ffi, op

SCALE = """
func.func @scale(%x: tensor<?xf32>, %s: f32) -> tensor<?xf32> {
  %r = linalg.map ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) (%a: f32, %old: f32) {
    %p = arith.mulf %a, %s : f32
    linalg.yield %p : f32
  }
  return %r : tensor<?xf32>
}
"""


def test_numbers_keywords_and_several_results():
    @op
    @el.jit
    def f(x, scale, *, axis):
        return el.sum(x * scale, axis=axis), el.argmax(x, axis=axis)

    x = normal(3, 4, dtype=jnp.bfloat16)
    total, place = f(x, 2.0, axis=1)
    assert_close((total, place), ((x * 2).sum(1), x.argmax(1)), 1e-2)
    slope = jax.grad(lambda s: f(x, s, axis=1)[0].astype(jnp.float32).sum())(2.0)
    assert_close(slope, x.astype(jnp.float32).sum(), 1e-2)


def test_plain_calls_take_the_plugin():
    x, w = normal(4, 5), normal(5, 3)
    ours = jax.grad(lambda x: el.sum(el.einsum("ij,jk->ik", x, w) * layer(x, w)))
    assert_close(jax.jit(ours)(x), jax.grad(lambda x: jnp.sum(x @ w * jnp.tanh(x @ w)))(x))


def test_compiled_functions_are_differentiable_and_loaded_ones_refuse(tmp_path):
    module, x = el.compile(SCALE), normal(5)
    assert_close(jax.grad(lambda s: module["scale"](x, s).sum())(2.0), x.sum())
    with pytest.raises(ValueError, match=r"argument 0 has the shape \(5, 1\)"):
        op(module["scale"])(x[:, None], 1.0)
    module.save(tmp_path / "scale.loom")
    loaded = el.load(tmp_path / "scale.loom")["scale"]
    with pytest.raises(TypeError, match=r"einloom\.load"):
        jax.grad(lambda x: loaded(x, 2.0).sum())(x)


def test_integers_get_no_gradient():
    x, count = normal(3), jnp.arange(3)
    _, back = jax.vjp(op(el.multiply), x, count)
    of_x, of_count = back(jnp.ones(3))
    assert_close(of_x, count.astype(jnp.float32))
    assert of_count.dtype == jax.dtypes.float0


def test_complex_convention():
    z = normal(3) + 1j * normal(3)
    ours = jax.grad(op(lambda z: el.sum(el.abs(z * z + el.conj(z)) + el.imag(z))))
    assert_close(ours(z), jax.grad(lambda z: jnp.sum(abs(z * z + z.conj()) + z.imag))(z))


def test_ties():
    def ours(x):
        rows = el.zeros((1, 2, 2, 1), dtype=x.dtype) - math.inf
        window = el.zeros((2, 2), dtype=x.dtype)
        pooled = el.linalg.pooling_nhwc_max(x[None, :, :, None], window, outs=rows)
        return el.sum(el.max(x, axis=1)) + el.sum(el.maximum(x, 1.0)) * 10 + el.sum(pooled) * 100

    def theirs(x):
        pooled = jax.lax.reduce_window(x, -math.inf, jax.lax.max, (2, 2), (1, 1), "VALID")
        return x.max(axis=1).sum() + jnp.maximum(x, 1.0).sum() * 10 + pooled.sum() * 100

    x = jnp.asarray([[1.0, 1, 1], [2, 0, 2], [2, 2, 1]])
    assert_close(jax.grad(op(ours))(x), jax.grad(theirs)(x))


def test_only_linear_functions_transpose():
    x = normal(3)
    assert_close(jax.linear_transpose(op(el.flip), x)(x), (x[::-1],))
    with pytest.raises(ValueError, match="not linear"):
        jax.linear_transpose(op(el.square), x)(x)


def test_four_bit_integers():
    x = jnp.arange(-3, 4).astype(jnp.int4)
    negated = op(lambda x: el.astype(-el.astype(x, el.int8), el.int4))(x)
    assert negated.dtype == jnp.int4 and negated.tolist() == list(range(3, -4, -1))


def test_quantized_operands_are_pytrees():
    q, x = el.quantize(normal(4, 32), bits=8), normal(2, 32)
    gradient = jax.jit(jax.grad(lambda x, q: el.einsum("mk,nk->mn", x, q).sum()))(x, q)
    assert_close(gradient, jnp.ones((2, 4)) @ el.dequantize(q))


def test_denormals_are_kept_on_every_thread():
    tiny = np.full(1 << 20, 1e-40, np.float32)
    doubled = jax.jit(op(lambda x: x + x))(tiny)
    np.testing.assert_array_equal(np.asarray(doubled), tiny + tiny)


def test_run_time_errors_are_exceptions():
    take = jax.jit(op(el.take))
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"take: .*index 7 is out of range"):
        take(normal(3), jnp.asarray([0, 7])).block_until_ready()
    assert take(jnp.arange(3.0), jnp.asarray([0, 2])).tolist() == [0, 2]


def test_refusals():
    x = normal(3)
    with pytest.raises(TypeError, match="jax_enable_x64"):
        op(el.astype)(x, el.float64)
    with pytest.raises(ValueError, match="read-only"):
        op(el.exp)(x, out=x)
    with pytest.raises(TypeError, match="a function of Einloom was expected"):
        op(3)


def test_64_bit_mode():
    with jax.enable_x64():
        x = normal(3, dtype=jnp.float64)
        assert_close(jax.grad(lambda x: op(el.exp)(x).sum())(x), jnp.exp(x), 1e-12)


def test_pickles():
    x, w = normal(4, 5), normal(5, 3)
    assert_close(pickle.loads(pickle.dumps(op(layer)))(x, w), jnp.tanh(x @ w))


def test_kernels_go_with_their_executables():
    def transient(x):
        return x * 3

    assert op(transient)(normal(2)).shape == (2,)
    assert any(key.startswith("transient#") for key in _ffi._owners)
    jax.clear_caches()
    gc.collect()
    op(el.negative)(normal(2))
    assert not any(key.startswith("transient#") for key in _ffi._owners)
