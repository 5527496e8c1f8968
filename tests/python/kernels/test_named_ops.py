"""Each function of `einloom.linalg`, against NumPy."""

import itertools
import re

import numpy as np
import pytest
import scipy.special
from arrays import assert_same, small
from comparisons import assert_close

import einloom as el
from einloom import ir
from tests.fuzz.programs.oracle.named_ops import CONTRACTIONS, WINDOWED, layouts

UNARY = {
    "abs": np.abs,
    "ceil": np.ceil,
    "exp": np.exp,
    "floor": np.floor,
    "log": np.log,
    "sqrt": np.sqrt,
    "square": np.square,
    "tanh": np.tanh,
    "copy": np.positive,
    "erf": scipy.special.erf,
    "negf": np.negative,
    "reciprocal": np.reciprocal,
    "round": lambda x: np.floor(x + 0.5),
    "rsqrt": lambda x: x**-0.5,
}
BINARY = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "max": np.maximum,
    "min": np.minimum,
    "powf": np.pow,
}
OTHERS = [
    "broadcast",
    "contract",
    "div_unsigned",
    "elementwise",
    "fill",
    "fill_rng_2d",
    "select",
    "transpose",
]

SIZES = dict(zip("bcdfghijkmnw", (2, 3, 2, 5, 2, 3, 2, 3, 7, 4, 2, 9), strict=True))
TYPES = [("float32", "float32", "float32"), ("uint8", "int8", "int32")]


def operands(terms, dtypes, **sizes):
    shapes = [[(SIZES | sizes)[letter] for letter in term] for term in terms]
    return [small(shape, dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]


def test_every_op_is_tested():
    assert sorted([*WINDOWED, *CONTRACTIONS, *UNARY, *BINARY, *OTHERS]) == dir(el.linalg)


@pytest.mark.parametrize("name", CONTRACTIONS)
def test_contractions(name):
    spec, zeros = CONTRACTIONS[name], (5, -2) if name.startswith("quantized") else ()
    for dtypes in TYPES[bool(zeros) :]:
        a, b, init = operands(re.split(",|->", spec), dtypes)
        factors = [x.astype(init.dtype) - z for x, z in zip((a, b), zeros or (0, 0), strict=True)]
        result = getattr(el.linalg, name)(a, b, *zeros, outs=init)
        assert_same(result, init + np.einsum(spec, *factors))


@pytest.mark.parametrize("name", WINDOWED)
def test_convolutions_and_pooling(name):
    image, window, result = layouts(name)
    space = [letter for letter in image if letter in "dhw"]
    is_plain = image == window
    strides, dilations = (
        ((1, 1, 1) if is_plain else s)[: len(space)] for s in ((2, 1, 1), (1, 2, 1))
    )
    steps = dict(zip(space, zip(strides, dilations, strict=True), strict=True))
    zeros = (5, -2) if name.endswith("_q") else ()
    dtypes = TYPES[1] if zeros or "unsigned" in name or is_plain else TYPES[0]
    (x,) = operands(
        [image], dtypes[:1], **{a: (SIZES[a] - 1) * s + d + 1 for a, (s, d) in steps.items()}
    )
    (w,) = operands([window], dtypes[1:2], d=2, h=2, w=2)
    (init,) = operands([result], ["uint32" if "unsigned" in name else dtypes[2]])
    if "unsigned" in name:
        init[..., 0] = 2**32 - 1

    expected = init
    for taps in itertools.product(range(2), repeat=len(space)):
        tap = dict(zip(space, taps, strict=True))
        cuts = {a: slice(tap[a] * d, None, s) for a, (s, d) in steps.items()}
        patch = x[tuple(cuts.get(a, slice(None)) for a in image)].astype(init.dtype)
        patch = patch[tuple(slice(SIZES[a]) for a in image)]
        if name.startswith("pooling"):
            combine = np.maximum if "max" in name else np.minimum if "min" in name else np.add
            expected = combine(expected, patch)
            continue
        weights = w[tuple(tap.get(a, slice(None)) for a in window)].astype(init.dtype)
        patch, weights = (patch - zeros[0], weights - zeros[1]) if zeros else (patch, weights)
        spec = f"{image},{re.sub('[dhw]', '', window)}->{result}"
        expected = expected + np.einsum(spec, patch, weights)

    attributes = {} if is_plain else {"strides": strides, "dilations": dilations}
    assert_same(getattr(el.linalg, name)(x, w, *zeros, outs=init, **attributes), expected)


def test_elementwise_ops():
    @el.jit
    def every(x, y):
        ins = {name: [x] for name in UNARY} | {name: [x, y] for name in BINARY}
        return [getattr(el.linalg, name)(*ins[name], outs=x) for name in ins]

    x, y = np.array([[0.25, 1, 2.5, 7], [3, 0.5, -1, 2]], "float32")
    expected = [f(x) for f in UNARY.values()] + [f(x, y) for f in BINARY.values()]
    for result, wanted in zip(every(x, y), expected, strict=True):
        assert_close(result, wanted)


def test_other_ops():
    x, y, big = small((2, 3)), small((3, 2), "int8"), np.array([250, 7], "uint8")
    assert_same(el.linalg.transpose(y, outs=x, permutation=(1, 0)), y.T.astype("float32"))
    assert_same(el.linalg.broadcast(x[0], outs=x, dimensions=[0]), x[[0, 0]])
    assert_same(el.linalg.select(x > 0, x, -x, outs=x), np.where(x > 0, x, -x))
    assert_same(el.linalg.elementwise(x, x, outs=x, kind="mul"), x * x)
    assert_same(el.linalg.div_unsigned(big, big[::-1], outs=big), big // big[::-1])
    assert_same(el.linalg.fill(2.5, outs=x), np.full_like(x, 2.5))
    assert_same(el.linalg.fill(np.int64(-3), outs=y), np.full_like(y, -3))
    with ir.Context():
        i, j, k = map(ir.AffineExpr.get_dim, range(3))
        maps = [ir.AffineMap.get(3, 0, each) for each in ([i, k], [k, j], [j, i])]
    zeros = np.zeros((2, 2), "float32")
    assert_same(el.linalg.contract(x, y, outs=zeros, indexing_maps=maps), (x @ y).T)


def test_fill_rng_2d():
    first, again, other = (
        el.linalg.fill_rng_2d(2.0, 3.0, seed, outs=np.zeros((30, 30))) for seed in (1, 1, 2)
    )
    assert first.min() >= 2 and first.max() <= 3 and abs(first.mean() - 2.5) < 0.05
    assert (first == again).all() and (first != other).any()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: el.linalg.matmul(x, x, outs=x), ValueError, "linalg.matmul"),
        (lambda x: el.linalg.matmul(x, outs=x), TypeError, "takes 2 inputs"),
        (lambda x: el.linalg.exp(x), TypeError, "outs"),
        (lambda x: el.linalg.exp(x, outs=x, strides=1), TypeError, "no attribute 'strides'"),
        (lambda x: el.linalg.exp(x, outs=x > 0), TypeError, "not defined"),
        (lambda x: el.linalg.generic, AttributeError, "no named op 'generic'"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(small((2, 3)))
