"""Functions that between them use every rule of differentiation and batching."""

import math

import numpy as np

import einloom as el

_random = np.random.default_rng(0)


def real(*shape):
    return _random.uniform(0.2, 0.9, shape)


def complex_(*shape):
    return real(*shape) - 1j * real(*shape)


def positions(limit, *shape):
    return _random.integers(0, limit, shape)


UNARY = """abs acos asin asinh atan atanh conj cos cosh exp expm1 imag log log1p log2 log10 negative
real reciprocal round sign sin sinh sqrt square tan tanh""".split()  # noqa: SIM905
REAL_UNARY = ["ceil", "erf", "floor", "trunc"]
BINARY = ["add", "divide", "multiply", "pow", "subtract"]
REAL_BINARY = """atan2 copysign floor_divide hypot logaddexp maximum minimum nextafter
remainder""".split()  # noqa: SIM905


def _mixed(terms):
    """One result, to which each term gives a share that no other could."""
    return sum(term * math.sqrt(n + 2) for n, term in enumerate(terms))


def real_functions(x, y):
    unary = [getattr(el, name)(x) for name in UNARY + REAL_UNARY] + [el.acosh(x + 1)]
    binary = [getattr(el, name)(x, y) for name in BINARY + REAL_BINARY]
    return _mixed([*unary, *binary, el.where(x > y, x, -y), el.clip(x, 0.4, y), x**3])


def complex_functions(x, y):
    unary = [getattr(el, name)(x) for name in [*UNARY, "acosh"]]
    return _mixed([*unary, *(getattr(el, name)(x, y) for name in BINARY)])


def complex_products(a, b, scale):
    return el.einsum("ij,jk->ik", el.conj(a), b) * scale, el.sum(el.abs(a)), el.prod(b, axis=0)


def contractions(a, b, c, scale):
    chain = el.einsum("ij,jk,kl->il", a, b, c) * scale
    return chain, el.einsum("ii->i", chain) @ a, el.einsum("ij,ij->", a, a), a[:, :1] * a


def reductions(x):
    rows = el.max(x, axis=1) + el.var(x, axis=1) + el.prod(x, axis=1) + el.mean(x, axis=1)
    return rows, el.softmax(x * x), el.min(x) * el.std(x), el.argmax(x, axis=0)


def scans(x):
    return el.cumulative_sum(x * x, axis=0), el.cumulative_prod(x, axis=1)


def rearrangements(x, y, border):
    joined = el.concat([x[1:, ::2], y, x[:1, 1::2] * 2], axis=0)
    padded = el.pad(el.flip(joined, axis=1), ((1, 0), (2, 1)), constant_values=border)
    target = el.asarray(x, copy=True)
    target[1:3, :2] = y
    flat = el.reshape(x.T, (2, -1))
    return (
        padded**2,
        target * x,
        el.roll(flat, 2, axis=1)[:, None, ::-2],
        el.tile(y, (2, 1)),
        x[1, 2],
    )


def min_plus(a, b):
    i, j, k = el.indices(3)
    c = el.full((a.shape[0], b.shape[1]), math.inf, dtype=a.dtype)
    c[i, j] = el.minimum(c[i, j], a[i, k] + el.sin(b[k, j]))
    return c


def affine_subscripts(x, w):
    o, k = el.indices(2)
    y = el.zeros(((x.shape[0] - w.shape[0]) // 2 + 1,), dtype=x.dtype)
    y[o] += el.tanh(x[2 * o + k]) * w[w.shape[0] - 1 - k] * w[k]
    z = el.zeros((x.shape[0] + w.shape[0] - 1,), dtype=x.dtype)
    z[o + k] += x[o] * w[k]
    return y, z


def gathers(table, rows, columns):
    i, j = el.indices(2)
    y = el.zeros((rows.shape[0],), dtype=table.dtype)
    y[i] += table[rows[i], j] * table[rows[i], columns[j]]
    return y, el.take(table, rows, axis=0) ** 2, el.take(table, columns, axis=1)


def scatters(x, rows):
    i, j = el.indices(2)
    total = el.zeros((3, x.shape[1]), dtype=x.dtype)
    total[rows[i], j] += x[i, j] * x[i, j]
    peak = el.zeros((3, x.shape[1]), dtype=x.dtype)
    peak[rows[i], j] = el.maximum(peak[rows[i], j], el.exp(x[i, j]))
    last = el.ones((3,), dtype=x.dtype)
    last[rows[i]] = x[i, 0]
    return total * peak, last


def convolution(x, w):
    n, _, height, width = x.shape
    padded = el.pad(x, ((0, 0), (0, 0), (1, 1), (0, 0)))
    out = el.zeros((n, w.shape[0], (height - 1) // 2 + 1, width - 2), dtype=x.dtype)
    y = el.linalg.conv_2d_nchw_fchw(padded, w, outs=out, strides=(2, 1), dilations=(1, 2))
    return el.tanh(y)


def pooling(x):
    n, height, width, channels = x.shape
    shape, window = (n, (height - 1) // 2, width - 1, channels), el.zeros((3, 2), dtype=x.dtype)
    lowest, zeros = el.full(shape, -math.inf, dtype=x.dtype), el.zeros(shape, dtype=x.dtype)
    peaks = el.linalg.pooling_nhwc_max(x, window, outs=lowest, strides=(2, 1))
    return peaks * el.linalg.pooling_nhwc_sum(x, window, outs=zeros, strides=(2, 1))


CONTROL_FLOW = """
func.func private @step(%w: tensor<?x?xf64>, %x: tensor<?xf64>) -> tensor<?xf64> {
  %y = linalg.matvec ins(%w, %x : tensor<?x?xf64>, tensor<?xf64>) outs(%x : tensor<?xf64>)
    -> tensor<?xf64>
  %z = math.sin %y : tensor<?xf64>
  return %z : tensor<?xf64>
}
func.func @main(%w: tensor<?x?xf64>, %x: tensor<?xf64>, %s: f64) -> (tensor<?xf64>, f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %r:2 = scf.for %i = %c1 to %c6 step %c2 iter_args(%v = %x, %t = %s) -> (tensor<?xf64>, f64) {
    %next = func.call @step(%w, %v) : (tensor<?x?xf64>, tensor<?xf64>) -> tensor<?xf64>
    %first = tensor.extract %v[%c0] : tensor<?xf64>
    %early = arith.cmpi slt, %i, %c2 : index
    %u = scf.if %early -> f64 {
      %p = math.powf %t, %first : f64
      scf.yield %p : f64
    } else {
      %p = math.fma %t, %first, %s : f64
      scf.yield %p : f64
    }
    scf.yield %next, %u : tensor<?xf64>, f64
  }
  return %r#0, %r#1 : tensor<?xf64>, f64
}
"""

# Each function, or the text of a module, with its arguments.
CASES = {
    "real_functions": (real_functions, real(9), real(9)),
    "complex_functions": (complex_functions, complex_(5), complex_(5)),
    "complex_products": (complex_products, complex_(2, 3), complex_(3, 4), real(4)),
    "contractions": (contractions, real(3, 4), real(4, 5), real(5, 3), real()),
    "reductions": (reductions, real(3, 5)),
    "scans": (scans, real(3, 4)),
    "rearrangements": (rearrangements, real(3, 4), real(2, 2), real()),
    "min_plus": (min_plus, real(3, 5), real(5, 4)),
    "affine_subscripts": (affine_subscripts, real(11), real(3)),
    "gathers": (gathers, real(4, 3), positions(4, 6), positions(3, 3)),
    "scatters": (scatters, real(7, 2), positions(3, 7)),
    "convolution": (convolution, real(2, 3, 5, 6), real(4, 3, 3, 2)),
    "pooling": (pooling, real(2, 7, 4, 3)),
    "control_flow": (CONTROL_FLOW, real(3, 3), real(3), real()),
}
