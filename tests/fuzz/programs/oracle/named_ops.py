"""Linalg's named ops. The axes of a convolution or a pooling are read from its name."""

import functools
import itertools
import re

import numpy as np

from einloom import linalg
from tests.python.arrays import STORAGE

from . import sums
from .values import EXACT, FUNCTIONS, Value, as_value, cast, kind, require, require_modest, widened

CONTRACTIONS = {
    "dot": "k,k->",
    "matvec": "mk,k->m",
    "vecmat": "k,kn->n",
    "matmul": "mk,kn->mn",
    "batch_matvec": "bmk,bk->bm",
    "batch_vecmat": "bk,bkn->bn",
    "batch_matmul": "bmk,bkn->bmn",
    "batch_reduce_matmul": "bmk,bkn->mn",
    "mmt4d": "mkic,nkjc->mnij",
    "batch_mmt4d": "bmkic,bnkjc->bmnij",
    "quantized_matmul": "mk,kn->mn",
    "quantized_batch_matmul": "bmk,bkn->bmn",
}

# The array function that each elementwise op is.
MAPS = {name: name for name in ("abs", "ceil", "erf", "exp", "floor", "log", "sqrt", "square")}
MAPS |= {"reciprocal": "reciprocal", "tanh": "tanh", "add": "add"}
MAPS |= {"negf": "negative", "copy": "positive", "sub": "subtract", "mul": "multiply"}
MAPS |= {"div": "divide", "max": "maximum", "min": "minimum", "powf": "pow"}

WINDOWED = [name for name in dir(linalg) if re.match("conv|depthwise|pooling", name)]


def has_zero_points(name):
    return name.startswith("quantized") or name.endswith("_q")


def layouts(name):
    """The letters of the image, the window and the result, as the name spells them."""
    found = re.findall("(?<=_)[nfgcdhwm]{2,}(?=_|$)", name)
    if not found:
        return ["dhw"[-int(name[5]) :]] * 3
    image = found[0]
    if name.startswith("pooling"):
        return image, re.sub("[nc]", "", image), image
    if name.startswith("depthwise"):
        return image, found[1], image + "m" * ("m" in found[1])
    return image, found[1], image.replace("c", "f")


def _sizes(terms, operands):
    sizes = {}
    for term, x in zip(terms, operands, strict=True):
        for letter, size in zip(term, x.shape, strict=True):
            require(sizes.setdefault(letter, size) == size)
    return sizes


def _accumulate(compute, a, b, zero_points, outs, loops):
    require(not outs.format and kind(outs.dtype) != "b")
    if zero_points:
        require(kind(outs.dtype) == "i")
        a, b = (cast(x, outs.dtype) - zero for x, zero in zip((a, b), zero_points, strict=True))
    return sums.contract(lambda *x: x[2] + compute(*x[:2]), [a, b, outs], loops, outs.dtype)


def _contraction(spec, a, b, *zero_points, outs):
    loops = _sizes(re.split(",|->", spec), [a, b, outs]).values()
    compute = functools.partial(np.einsum, spec, optimize=True)
    return _accumulate(compute, a, b, zero_points, outs, loops)


def _windowed(name, x, w, *zero_points, outs, strides=(1, 1, 1), dilations=(1, 1, 1)):
    image, window, result = layouts(name)
    space = re.sub("[^dhw]", "", image)
    # Capitals are the window's axes in space, and digits the image's.
    taps, extents = (str.maketrans(space, new) for new in (space.upper(), "012"[: len(space)]))
    sizes = _sizes([image.translate(extents), window.translate(taps), result], [x, w, outs])
    loops = [size for letter, size in sizes.items() if not letter.isdigit()]
    require_modest(loops, sums.MAX_PRODUCTS)
    require(not x.format and not w.format)

    def patches(data):
        """For each place in the window: that, and the elements of the image that it meets."""
        for place in itertools.product(*(range(sizes[a]) for a in space.upper())):
            patch = data
            for a, at, stride, dilation in zip(space, place, strides, dilations, strict=False):
                patch = patch.take(np.arange(sizes[a]) * stride + at * dilation, image.index(a))
            yield dict(zip(space, place, strict=True)), patch

    def convolve(data, weights):
        spec = f"{image},{re.sub('[dhw]', '', window)}->{result}"
        return sum(
            np.einsum(spec, patch, weights[tuple(at.get(a, slice(None)) for a in window)])
            for at, patch in patches(data)
        )

    if not name.startswith("pooling"):
        return _accumulate(convolve, x, w, zero_points, outs, loops)
    require(not outs.format and kind(outs.dtype) in ("u" if "unsigned" in name else "if"))
    require(outs.dtype not in STORAGE)
    combine = np.maximum if "max" in name else np.minimum if "min" in name else np.add

    def pool(data, start):
        return functools.reduce(combine, (patch for _, patch in patches(data)), start)

    if combine is np.add:
        return sums.total(pool, [x, outs], outs.dtype)
    x = widened(x, outs.dtype)
    return Value(pool(x.read(), outs.read()), x.dtype, max(x.grade, outs.grade, EXACT))


def _map(name, *ins, outs):
    require(kind(outs.dtype) == "f" and not outs.format and all(x.shape == outs.shape for x in ins))
    return FUNCTIONS[name](*(widened(x, outs.dtype) for x in ins))


def _arranged(data, x, outs):
    require(not outs.format and data.shape == outs.shape)
    return cast(Value(data, x.dtype, x.grade), outs.dtype)


def _transpose(x, *, outs, permutation):
    return _arranged(x.data.transpose(permutation), x, outs)


def _broadcast(x, *, outs, dimensions):
    require(x.shape == tuple(np.delete(outs.shape, dimensions)))
    return _arranged(np.broadcast_to(np.expand_dims(x.data, dimensions), outs.shape), x, outs)


def _fill(value, *, outs):
    value = widened(as_value(value), outs.dtype)
    return _arranged(np.broadcast_to(value.data, outs.shape), value, outs)


OPS = {name: functools.partial(_contraction, spec) for name, spec in CONTRACTIONS.items()}
OPS |= {name: functools.partial(_windowed, name) for name in WINDOWED}
OPS |= {name: functools.partial(_map, function) for name, function in MAPS.items()}
OPS |= {"transpose": _transpose, "broadcast": _broadcast, "fill": _fill}
