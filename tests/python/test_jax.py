"""JAX arrays in and out: immutable, 32 bits wide by default, and sometimes only traced."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from arrays import ALL, assert_same, small

import einloom as el
from einloom import _jax, _plugins

A, B = small((5, 7)), small((7, 3))


def test_arrays_give_an_array():
    for result in el.matmul(jnp.asarray(A), B), el.matmul(A, jnp.asarray(B) + 0):
        assert isinstance(result, jax.Array) and not result.committed
        assert_same(result, A @ B)
    assert el.matmul(jax.device_put(A, jax.devices("cpu")[0]), B).committed
    assert_same(el.matmul(jnp.zeros((0, 7)), B), np.zeros((0, 3), "float32"))


def test_nothing_is_copied_either_way():
    x = jnp.asarray(A)
    assert np.asarray(el.from_dlpack(x)).ctypes.data == x.unsafe_buffer_pointer()
    result = el.matmul(A, B)
    assert _jax.wrap(result, x).unsafe_buffer_pointer() == result.ctypes.data
    tensor = el.matmul(el.from_dlpack(A), el.from_dlpack(B))
    assert jnp.from_dlpack(tensor).unsafe_buffer_pointer() == np.asarray(tensor).ctypes.data


@pytest.mark.parametrize("name", ALL)
def test_every_type(name):
    with jax.enable_x64(True):
        result = el.astype(jnp.int8([0, 1, 1]), getattr(jnp, name))
        assert isinstance(result, jax.Array)
        assert_same(result, np.array([0, 1, 1]).astype(name))
        assert_same(el.from_dlpack(result), np.asarray(result))


def test_default_types_follow_the_64_bit_mode():
    for enabled, floats, integers in (False, "float32", "int32"), (True, "float64", "int64"):
        with jax.enable_x64(enabled):
            assert_same(el.matmul(jnp.asarray(A), B.astype("float64")), (A @ B).astype(floats))
            assert el.matmul(jnp.int32([1]), jnp.uint32([2])).dtype == integers
            assert el.einsum("i,->i", jnp.int8([1]), 0.5).dtype == floats


@pytest.mark.parametrize("name", ["int64", "uint64", "float64", "complex128"])
def test_wide_result_is_never_narrowed_silently(name):
    with pytest.raises(TypeError, match=f"{name}.*jax_enable_x64"):
        el.astype(jnp.ones(2), name)


def test_wide_result_may_go_to_numpy():
    out = el.matmul(jnp.asarray(A), B, out=np.empty((5, 3)))
    assert_same(out, (A @ B).astype("float64"))


def test_arrays_are_never_written():
    x = jnp.zeros((5, 3))
    for out in x, el.from_dlpack(x), np.asarray(x):
        with pytest.raises(ValueError, match=r"out is .*read-only"):
            el.matmul(A, B, out=out)
    assert not x.any()


@pytest.mark.parametrize("transform", [jax.jit, jax.grad, jax.vmap])
def test_without_a_plugin_tracers_are_refused(transform, monkeypatch):
    monkeypatch.setattr(_plugins, "find", lambda name: None)
    with pytest.raises(TypeError, match="operand 0 is a JAX tracer"):
        transform(lambda x: el.einsum("...->", x))(jnp.ones(3))


def test_a_frequent_result_is_placed_as_a_first_one():
    for a in (jnp.asarray(A), jax.device_put(A, jax.devices()[0])):
        first, *_, last = (el.matmul(a, B) for _ in range(_jax._CALLS_THAT_REPAY_COMPILING + 2))
        assert (last.committed, last.sharding) == (first.committed, first.sharding)
        assert_same(np.asarray(last), A @ B)
    assert jax.jit(lambda scale: scale * float(el.matmul(a, B).item(0)))(1.0) == (A @ B)[0, 0]
    _jax._calls.cache_clear()


def test_concrete_arrays_work_while_tracing():
    a = jnp.asarray(A)
    traced = jax.jit(lambda scale: scale * el.einsum("ij->", el.matmul(a, B)))
    assert traced(2.0) == 2 * (A @ B).sum()


def test_arrays_without_numbers_are_refused():
    with pytest.raises(TypeError, match="operand 0's element type"):
        el.astype(jax.random.key(0), el.int32)
    deleted = jnp.ones(3)
    deleted.delete()
    with pytest.raises(BufferError, match=r"operand 0 .*deleted"):
        el.astype(deleted, el.int32)


def test_pytorch_and_jax_do_not_mix():
    for a, b in (jnp.ones(2), torch.ones(2)), (torch.ones(2), jnp.ones(2)):
        with pytest.raises(TypeError, match="operands 0 and 1 mix PyTorch and JAX"):
            el.matmul(a, b)


def test_several_cpu_devices(run_python):
    script = """
        import jax, numpy as np, einloom as el
        mesh = jax.sharding.Mesh(jax.devices("cpu"), ["rows"])
        sharded = jax.device_put(np.arange(8), jax.NamedSharding(mesh, jax.P("rows")))
        second = jax.device_put(np.arange(8), jax.devices("cpu")[1])
        print(el.matmul(sharded, sharded), el.matmul(second, second).device.id)
    """
    assert run_python(script, JAX_NUM_CPU_DEVICES=2) == "140 1"


def test_array_can_still_be_donated_after_a_call():
    x = jnp.zeros(64) + 1
    assert el.einsum("i->", x) == 64
    jax.jit(jnp.negative, donate_argnums=0)(x)
    assert x.is_deleted()
