"""Quantised weights: what they stand for, and that products never expand them."""

import pickle
import re

import ml_dtypes
import numpy as np
import pytest

import einloom as el

rng = np.random.default_rng(0)


def representable(shape, bits, group_size):
    """Weights that quantisation keeps: each group has a scale that is a power of two."""
    largest = 2 ** (bits - 1) - 1
    w = rng.integers(-largest, largest + 1, shape).astype(np.float32)
    w[..., ::group_size] = largest
    scales = 2.0 ** rng.integers(-1, 2, (*shape[:-1], -(-shape[-1] // group_size)))
    return (w * np.repeat(scales, group_size, axis=-1)[..., : shape[-1]]).astype(np.float32)


@pytest.mark.parametrize(
    ("bits", "group_size", "depth"),
    [(4, 32, 256), (4, 32, 101), (4, 4, 36), (4, 7, 5), (8, 32, 200), (8, 1000, 64)],
)
def test_products_are_exact_for_any_depth(bits, group_size, depth):
    w = representable((45, depth), bits, group_size)
    q = el.quantize(w, bits=bits, group_size=group_size)
    assert (q.shape, q.dtype) == (w.shape, el.float32)
    np.testing.assert_array_equal(el.dequantize(q), w)
    for rows in (1, 50):
        x = rng.integers(-3, 4, (rows, depth)).astype(np.float32)
        np.testing.assert_array_equal(el.einsum("mk,nk->mn", x, q), x @ w.T)


@pytest.mark.parametrize("bits", [4, 8])
def test_the_error_is_half_a_step(bits):
    w = rng.standard_normal((3, 5, 64)).astype(np.float32)
    w[0, 0] = 0
    error = abs(el.dequantize(el.quantize(w, bits=bits)) - w).reshape(3, 5, 2, 32)
    step = abs(w).reshape(3, 5, 2, 32).max(-1, keepdims=True) / (2 ** (bits - 1) - 1)
    assert (error <= step * 0.5001).all()


def test_it_is_an_operand_of_other_functions():
    w = representable((20, 64), 4, 32)
    q = pickle.loads(pickle.dumps(el.quantize(w)))
    x = rng.integers(-3, 4, (2, 20)).astype(np.float32)
    np.testing.assert_array_equal(x @ q, x @ w)
    np.testing.assert_array_equal(el.take(q, np.array([7, 0]), axis=0), w[[7, 0]])
    np.testing.assert_array_equal(el.jit(lambda y: y @ q.T)(w), w @ w.T)


def test_the_type_and_the_framework_are_kept():
    import torch

    w = representable((4, 32), 4, 32)
    narrow = el.dequantize(el.quantize(w.astype(ml_dtypes.bfloat16)))
    assert narrow.dtype == ml_dtypes.bfloat16
    np.testing.assert_array_equal(narrow.astype(np.float32), w)
    parameter = torch.nn.Parameter(torch.from_numpy(w))
    assert torch.equal(el.dequantize(el.quantize(parameter)), parameter)


def test_weights_with_two_readers_are_never_expanded():
    q = el.quantize(np.ones((300, 64), np.float32))

    @el.jit
    def tied(ids):
        return el.einsum("mk,nk->mn", el.take(q, ids, axis=0), q)

    assert not re.search("300x64xf32", tied.emit("kernels", el.Spec((5,), el.int64)))


@pytest.mark.parametrize(
    ("w", "options", "error", "message"),
    [
        (np.ones(4, np.float32), {"bits": 3}, ValueError, "bits is 3"),
        (np.ones(4, np.float32), {"group_size": 0}, ValueError, "group_size is 0"),
        (np.ones(4, np.float32), {"group_size": 2.0}, TypeError, "group_size is 2.0"),
        (np.ones(4, np.int32), {}, TypeError, "int32"),
        (np.ones((), np.float32), {}, ValueError, "no axis"),
    ],
)
def test_refusals(w, options, error, message):
    with pytest.raises(error, match=message):
        el.quantize(w, **options)
