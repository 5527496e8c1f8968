"""Chains of convolutions, whose arrays the compiler keeps with their channels last."""

import itertools

import numpy as np
import pytest

import einloom as el


def whole(*shape):
    """Small whole numbers, whose sums are exact in any order."""
    return np.random.default_rng(sum(shape)).integers(-2, 3, shape).astype(np.float32)


def convolve(x, w, pad=1, stride=1, dilation=1, groups=1):
    """Takes a NumPy array or a traced one, so one function is both kernel and reference."""
    xp = np if isinstance(x, np.ndarray) else el
    rank = w.ndim - 2
    x = xp.pad(x, ((0, 0), (0, 0), *[(pad, pad)] * rank))
    sizes = [
        (size - dilation * (taps - 1) - 1) // stride + 1
        for size, taps in zip(x.shape[2:], w.shape[2:], strict=True)
    ]
    shape = (x.shape[0], w.shape[0], *sizes)
    if xp is np:
        y = np.zeros(shape, np.float32)
        for tap in itertools.product(*map(range, w.shape[2:])):
            window = [slice(t * dilation, None, stride) for t in tap]
            part = x[..., *window][..., *map(slice, sizes)]
            part = part.reshape(shape[0], groups, w.shape[1], *sizes)
            filters = w[..., *tap].reshape(groups, -1, w.shape[1])
            y += np.einsum("ngc...,gfc->ngf...", part, filters).reshape(shape)
        return y
    steps = {"strides": (stride,) * rank, "dilations": (dilation,) * rank}
    if groups == 1:
        name = ["conv_1d_ncw_fcw", "conv_2d_nchw_fchw", "conv_3d_ncdhw_fcdhw"][rank - 1]
    elif w.shape[:2] == (groups, 1):
        name, w = "depthwise_conv_2d_nchw_chw", w[:, 0]
    else:
        y = el.linalg.conv_2d_ngchw_gfchw(
            el.reshape(x, (shape[0], groups, w.shape[1], *x.shape[2:])),
            w.reshape(groups, -1, *w.shape[1:]),
            outs=el.zeros((shape[0], groups, shape[1] // groups, *sizes), dtype=x.dtype),
            **steps,
        )
        return el.reshape(y, shape)
    return getattr(el.linalg, name)(x, w, outs=el.zeros(shape, dtype=x.dtype), **steps)


def plain(xp, x):
    taps = (3,) * (x.ndim - 2)
    y = xp.maximum(convolve(x, whole(18, x.shape[1], *taps)), 0)
    return (convolve(y, whole(5, 18, *taps), stride=2),)


def residual(xp, x):
    first = convolve(x, whole(32, 3, 3, 3)) + whole(32, 1, 1)
    second = convolve(xp.maximum(first, 0), whole(32, 32, 3, 3), pad=2, dilation=2)
    return first, xp.sum(first + second, axis=(2, 3)), xp.max(second, axis=1)


def branches(xp, x):
    stem = convolve(x, whole(8, 3, 3, 3))
    both = xp.concat([convolve(stem, whole(4, 8, 3, 3)), stem[:, 1:6], x], axis=1)
    return convolve(both, whole(6, 12, 3, 3), pad=0), xp.permute_dims(both, (0, 1, 3, 2))


def separable(_xp, x):
    y = convolve(convolve(x, whole(8, 3, 3, 3)), whole(8, 1, 3, 3), stride=2, groups=8)
    y = convolve(convolve(y, whole(6, 8, 1, 1), pad=0), whole(4, 3, 3, 3), groups=2)
    return (convolve(y, whole(2, 4, 3, 3)),)


def check(chain, compiled, shape):
    x = whole(*shape)
    for result, expected in zip(compiled(x), chain(np, x), strict=True):
        np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize(
    ("chain", "shape"),
    [
        (plain, (2, 3, 21)),
        (plain, (1, 1, 1, 5)),
        (plain, (1, 2, 4, 5, 6)),
        (residual, (2, 3, 7, 9)),
        (branches, (1, 3, 6, 5)),
        (separable, (2, 3, 9, 8)),
    ],
)
def test_a_chain_agrees_with_numpy(chain, shape):
    check(chain, el.jit(lambda x: chain(el, x)), shape)


def test_a_chain_takes_any_batch():
    @el.jit
    def network(x):
        return branches(el, x)

    compiled = el.compile(network.lower(el.Spec(("batch", 3, 6, 5), el.float32)))["network"]
    for batch in (0, 1, 3):
        check(branches, compiled, (batch, 3, 6, 5))


def test_constants_without_channels():
    x, w = np.zeros((2, 0, 5, 5), np.float32), np.zeros((16, 0, 3, 3), np.float32)
    second = whole(16, 16, 2, 2)

    @el.jit
    def chain():
        y = el.linalg.conv_2d_nchw_fchw(x, w, outs=el.ones((2, 16, 3, 3), dtype=el.float32))
        return el.linalg.conv_2d_nchw_fchw(y, second, outs=el.zeros((2, 16, 2, 2), dtype=y.dtype))

    assert (np.asarray(chain()) == second.sum((1, 2, 3))[:, None, None]).all()
