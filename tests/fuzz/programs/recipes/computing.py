"""Elementwise functions, reductions and contractions."""

from functools import partial

from tests.python.arrays import ALL

from ..oracle.elementwise import KINDS, arity
from ..oracle.values import kind

# Expressions that keep any real number within a function's domain.
_POSITIVE, _WITHIN_ONE = "xp.add(xp.abs({}), 2)", "xp.multiply(xp.tanh({}), 0.5)"
_DOMAINS = dict.fromkeys(["log", "log2", "log10", "log1p", "acosh"], _POSITIVE)
_DOMAINS |= dict.fromkeys(["sqrt", "reciprocal", "pow"], _POSITIVE)
_DOMAINS |= dict.fromkeys(["asin", "acos", "atanh", "tan"], _WITHIN_ONE)


def _elementwise(name, g):
    x = g.array(kinds=KINDS[name])
    first = _DOMAINS[name].format(x) if name in _DOMAINS and g.chance(0.5) else x.name
    if arity(name) == 1:
        return f"xp.{name}({first})"
    second = g.number(x.dtype) if g.chance(0.25) else g.beside(x, KINDS[name]).name
    if name == "divide" and second[0] in "vx" and g.chance(0.5):
        second = _POSITIVE.format(second)
    return "xp.{}({}, {})".format(name, *g.sample([first, second], 2))


def _where(g):
    x = g.array()
    condition = g.beside(x, "b").name if g.chance(0.6) else f"xp.greater({g.beside(x)}, 0)"
    other = g.number(x.dtype) if g.chance(0.4) else g.beside(x).name
    return "xp.where({}, {}, {})".format(condition, *g.sample([x.name, other], 2))


def _clip(g):
    x = g.array(kinds="iuf")
    return f"xp.clip({x}, {g.choice([None, g.number(x.dtype)])}, {g.choice([None, 2, 3])})"


def _astype(g):
    return f"xp.astype({g.array()}, {g.choice([g.dtype(), g.choice(ALL)])!r})"


ELEMENTWISE = {name: partial(_elementwise, name) for name in KINDS} | {"clip": _clip}
ARITHMETIC = {name: ELEMENTWISE[name] for name in ("add", "subtract", "multiply", "maximum")}
ARITHMETIC |= {"where": _where, "astype": _astype}


def _reduction(name, g):
    x = g.array()
    axis = g.axis(x) if x.rank else None
    if name.startswith("cumulative"):
        options = f"include_initial={g.chance(0.3)}"
    else:
        several = tuple(g.sample(range(x.rank), g.randint(0, x.rank)))
        axis = g.choice([axis, axis, axis, None, axis if name.startswith("arg") else several])
        options = f"keepdims={g.chance(0.4)}"
    if name.endswith(("sum", "prod")) and g.chance(0.5):
        options += f", dtype={g.result_type()!r}"
    if name in ("var", "std"):
        options += f", correction={g.randint(0, 1)}"
    return f"xp.{name}({x}, axis={axis}, {options})"


_REDUCTIONS = "sum prod max min mean var std all any count_nonzero argmax argmin "
_REDUCTIONS += "cumulative_sum cumulative_prod"
REDUCTIONS = {name: partial(_reduction, name) for name in _REDUCTIONS.split()}


def _softmax(g):
    x = g.array((2, 2, 3, 4, 1), "f")
    return f"xp.softmax({x}, axis={g.choice([-1, g.axis(x)])})"


def _normalise(g):
    x = g.array((2, 2, 3, 4))
    reduce = g.choice(["sum", "sum", "max", "min", "mean"])
    options = f"axis={g.choice([-1, -1, g.axis(x)])}, keepdims=True"
    options += f", dtype={x.dtype!r}" * (reduce == "sum")
    return f"xp.{g.choice(['subtract', 'multiply'])}({x}, xp.{reduce}({x}, {options}))"


# These read an array both whole and reduced, which is what row fusion is for.
ROWS = {"softmax": _softmax, "normalised rows": _normalise, "sums": REDUCTIONS["sum"]}


def _result_type(g, x):
    if kind(x.dtype) in "iu" and g.chance(0.6):
        return ", out_dtype='int32'"
    return f", out_dtype={g.choice([g.result_type(), 'float32'])!r}" if g.chance(0.4) else ""


def _matmul(g):
    a = g.array((1, 2, 2, 2, 2, 3, 4))
    batch = [g.choice([size, size, g.fixed(1)]) for size in a.sizes[g.choice([0, 0, 1]) : -2]]
    sizes = [*batch, a.sizes[-1], g.size()] if g.chance(0.85) else a.sizes[-1:]
    if len(sizes) > 1 and g.chance(0.3):
        b = f"xp.matrix_transpose({g.shaped([*batch, sizes[-1], sizes[-2]])})"
    else:
        b = g.shaped(sizes)
    return f"xp.matmul({a}, {b}{_result_type(g, a)})"


def _einsum(g):
    operands, sizes = [g.array()], {}
    terms = [""]
    for size in operands[0].sizes:
        same = [letter for letter in sizes if sizes[letter] == size]
        terms[0] += g.choice(same) if same and g.chance(0.2) else "abcd"[len(sizes)]
        sizes[terms[0][-1]] = size
    sizes |= {"m": g.size(), "n": g.size(), "z": g.new_size()}
    for _ in range(g.choice([0, 1, 1, 1, 1, 2, 2, 3])):
        term = g.sample(list(sizes), g.choice([0, 1, 1, 2, 2, 2, 2, 3, 3]))
        term += term[:1] * g.chance(0.05)
        own = {letter: g.fixed(1) if g.chance(0.05) else sizes[letter] for letter in term}
        operands.append(g.shaped([own[letter] for letter in term]))
        terms.append("".join(term))
    letters = "".join(terms)
    kept = [a for a in sizes if a in letters and g.chance(0.85 if letters.count(a) == 1 else 0.4)]
    kept = g.sample(kept, len(kept)) if g.chance(0.5) else kept
    spec, options = ",".join(terms) + "->" + "".join(kept), _result_type(g, operands[0])
    if g.is_sparse and kept and g.chance(0.4):
        options += f", out_format={g.format([sizes[a] for a in kept])!r}"
    elif g.chance(0.1):
        spec = ",".join(terms)
    elif "a" in kept and all(term.count("a") < 2 for term in terms) and g.chance(0.2):
        spec = spec.replace("a", "...")
    return f"xp.einsum({spec!r}, {', '.join(x.name for x in operands)}{options})"


_USUAL_SPECS = """
    ij,j->i ij,i->j ij,jk->ik ij,ik->jk ij,kj->ik ij,ki->kj ij,ik,jk->ij ij,ij->ij ij,ji->
    ijk,k->ij ijk,j->ik ijk,kl->ijl ijk,jl,kl->il ijk,il,jl->kl ijk,ikl->ijl
"""


def _usual_einsum(g):
    """SpMV, SpMM, SDDMM, MTTKRP and their kin, which serve dense operands as well."""
    spec = g.choice(_USUAL_SPECS.split())
    *terms, result = spec.replace("->", ",").split(",")
    x = g.array([len(terms[0])])
    sizes = {letter: g.size() for letter in "ijkl"} | dict(zip(terms[0], x.sizes, strict=True))
    others = [g.shaped([sizes[a] for a in term], dense=g.chance(0.5)).name for term in terms[1:]]
    options = _result_type(g, x)
    if g.is_sparse and g.chance(0.3):
        options += f", out_format={g.format([sizes[a] for a in result])!r}"
    return f"xp.einsum({spec!r}, {x}, {', '.join(others)}{options})"


def _tensordot(g):
    a = g.array((1, 2, 3, 4))
    left = g.sample(range(a.rank), g.randint(0, min(a.rank, 2)))
    order = g.sample([*left, None], len(left) + 1)
    b = g.shaped([g.size() if axis is None else a.sizes[axis] for axis in order])
    return f"xp.tensordot({a}, {b}, axes=({left}, {[order.index(axis) for axis in left]}))"


def _vecdot(g):
    a = g.array((1, 2, 3))
    return f"xp.vecdot({a}, {g.shaped(a.sizes[g.randrange(a.rank) :])}, axis={-g.randint(1, 2)})"


PRODUCTS = {"matmul": _matmul, "einsum": _einsum, "tensordot": _tensordot, "vecdot": _vecdot}
PRODUCTS |= {"usual einsum": _usual_einsum, "matrix product": _matmul}
