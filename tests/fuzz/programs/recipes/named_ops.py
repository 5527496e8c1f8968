"""Linalg's named ops."""

import re
from functools import partial

from ..oracle.elementwise import arity
from ..oracle.named_ops import CONTRACTIONS, MAPS, WINDOWED, has_zero_points, layouts
from ..oracle.values import kind


def _outs(g, sizes, dtype):
    if g.mode == "eager" or g.chance(0.3):
        return g.new(sizes, dtype, dense=True)
    return f"xp.full({g.spell_shape(sizes)}, {g.choice([0, 0, 1])}, dtype={dtype!r})"


def _accumulation(name, g, ins, sizes, attributes=""):
    dtype = ins[0].dtype if g.chance(0.6) else g.result_type("iufc")
    if has_zero_points(name) or (kind(dtype) in "iu" and g.chance(0.7)):
        dtype = "int32"
    zero_points = f", {g.randint(-9, 9)}, {g.randint(0, 9)}" * has_zero_points(name)
    outs = _outs(g, sizes, "uint32" if "unsigned" in name else dtype)
    return f"xp.linalg.{name}({ins[0]}, {ins[1]}{zero_points}, outs={outs}{attributes})"


def _kinds(name):
    return "iu" if has_zero_points(name) or "unsigned" in name else "biufc"


def _windowed(name, g):
    image, window, result = layouts(name)
    space, kinds = re.sub("[^dhw]", "", image), _kinds(name)
    sizes = {a: g.size() if a in "cf" else g.new_size((1, 1, 2, 3)) for a in "ncfgm"}
    sizes |= {a: g.new_size((3, 5, 8, 9, 14, 19, 33)[: 10 - 2 * len(space)]) for a in space}
    if any(x.rank == len(image) for x in g.arrays):
        x = g.array([len(image)], kinds)
    else:
        x = g.new([sizes[a] for a in image], g.dtype(kinds), dense=True)
    sizes |= dict(zip(image, x.sizes, strict=True))

    steps = [1] if image == window else [1, 1, 1, 2, 3]
    strides, dilations = (tuple(g.choices(steps, k=len(space))) for _ in range(2))
    taps, reached = {}, {}
    for a, stride, dilation in zip(space, strides, dilations, strict=True):
        count = g.choice([n for n in (1, 2, 3, 3, 5) if (n - 1) * dilation < min(sizes[a])])
        taps[a] = g.fixed(count)
        reached[a] = tuple((n - (count - 1) * dilation - 1) // stride + 1 for n in sizes[a])
    w = g.shaped([(sizes | taps)[a] for a in window], kinds, dense=True)
    attributes = f", strides={strides}, dilations={dilations}" * (image != window)
    return _accumulation(name, g, [x, w], [(sizes | reached)[a] for a in result], attributes)


def _contraction(name, g):
    left, right, result = re.split(",|->", CONTRACTIONS[name])
    a = g.array([len(left)], _kinds(name))
    sizes = {"n": g.size(), "j": g.new_size()} | dict(zip(left, a.sizes, strict=True))
    b = g.shaped([sizes[letter] for letter in right], _kinds(name))
    return _accumulation(name, g, [a, b], [sizes[letter] for letter in result])


def _map(name, g):
    x = g.array(kinds="biuf")
    ins = ", ".join([x.name, *(g.shaped(x.sizes).name for _ in range(arity(MAPS[name]) - 1))])
    return f"xp.linalg.{name}({ins}, outs={_outs(g, x.sizes, g.result_type('f'))})"


def _transpose(g):
    x = g.array((2, 3, 4))
    order = tuple(g.sample(range(x.rank), x.rank))
    outs = _outs(g, [x.sizes[axis] for axis in order], g.dtype())
    return f"xp.linalg.transpose({x}, outs={outs}, permutation={order})"


def _broadcast(g):
    x = g.array()
    axis = g.randint(0, x.rank)
    outs = _outs(g, [*x.sizes[:axis], g.size(), *x.sizes[axis:]], g.dtype())
    return f"xp.linalg.broadcast({x}, outs={outs}, dimensions=({axis},))"


def _fill(g):
    x = g.array()
    return f"xp.linalg.fill({g.number(x.dtype)}, outs={x})"


def _recipes(recipe, names):
    return {f"linalg.{name}": partial(recipe, name) for name in names}


WINDOWS = _recipes(_windowed, WINDOWED)
# Chains of these get a layout of their own.
LAYERS = _recipes(
    _windowed, ["conv_2d_nchw_fchw", "depthwise_conv_2d_nchw_chw", "pooling_nchw_max"]
)
OTHERS = _recipes(_contraction, CONTRACTIONS) | _recipes(_map, MAPS)
OTHERS |= {"linalg.transpose": _transpose, "linalg.broadcast": _broadcast, "linalg.fill": _fill}
