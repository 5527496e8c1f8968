"""Functions that make arrays or move their elements, and NumPy's subscripts."""

from functools import partial

from ..oracle.values import require

_RANKS = (1, 2, 2, 2, 3, 3, 4)


def _of_one(name, arguments):
    """`arguments(g, x)` gives what follows the array."""

    def recipe(g):
        x = g.array(_RANKS)
        return f"xp.{name}({x}, {arguments(g, x)})"

    return recipe


def _new_shape(g, x):
    at, sizes = g.randrange(x.rank), [f"{x}.shape[{axis}]" for axis in range(x.rank)]
    factor = g.choice([n for n in (1, 2, 3, 4, 8) if all(each % n == 0 for each in x.sizes[at])])
    merged = [*sizes[:at], " * ".join(sizes[at : at + 2]), *sizes[at + 2 :]]
    split = [*sizes[:at], f"{sizes[at]} // {factor}", str(factor), *sizes[at + 1 :]]
    chosen = g.choice([merged, split, ["-1"], ["-1", sizes[-1]], sizes[::-1]])
    return f"({', '.join(chosen)},)"


def _wider(g, x):
    sizes = [g.size() if size == g.fixed(1) else size for size in x.sizes]
    return g.spell_shape([g.new_size(), *sizes][g.randint(0, 1) :])


def _taken(g, x):
    axis = g.axis(x)
    return f"{g.positions([g.size()], x.sizes[axis], signed=True)}, axis={axis}"


def _taken_along(g, x):
    axis, sizes = g.axis(x), list(x.sizes)
    sizes[axis] = g.size()
    return f"{g.positions(sizes, x.sizes[axis], signed=True)}, axis={axis}"


def _border(g, x):
    widths = tuple((g.choice([0, 0, 1, 2]), g.choice([0, 1, 3])) for _ in x.sizes)
    return f"{widths}, constant_values={g.choice([0, g.number(x.dtype)])}"


def _unit_axis(g, x):
    return g.choice([axis for axis, size in enumerate(x.sizes) if size == g.fixed(1)])


_ARGUMENTS = {
    "broadcast_to": _wider,
    "diff": lambda g, x: (
        f"axis={g.axis(x)}, n={g.randint(1, 2)}" + f", prepend={x}" * g.chance(0.2)
    ),
    "expand_dims": lambda g, x: f"axis={g.axis(x)}",
    "flip": lambda g, x: f"axis={g.choice([None, g.axis(x)])}",
    "matrix_transpose": lambda g, x: "",
    "moveaxis": lambda g, x: f"{g.axis(x)}, {g.axis(x)}",
    "pad": _border,
    "permute_dims": lambda g, x: tuple(g.sample(range(x.rank), x.rank)),
    "repeat": lambda g, x: f"{g.randint(0, 4)}, axis={g.choice([None, g.axis(x), g.axis(x)])}",
    "reshape": _new_shape,
    "roll": lambda g, x: f"{g.randint(-9, 9)}, axis={g.choice([None, g.axis(x), g.axis(x)])}",
    "squeeze": _unit_axis,
    "take": _taken,
    "take_along_axis": _taken_along,
    "tile": lambda g, x: tuple(g.choices([1, 1, 2, 2, 3, 0], k=g.randint(1, 3))),
    "tril": lambda g, x: f"k={g.randint(-2, 2)}",
    "triu": lambda g, x: f"k={g.randint(-2, 2)}",
}


def _join(name, g):
    x = g.array(_RANKS)
    axis, parts = g.axis(x), [x.name]
    for _ in range(g.randint(1, 2)):
        sizes = list(x.sizes)
        sizes[axis] = g.size() if name == "concat" and g.chance(0.5) else sizes[axis]
        parts.append(g.shaped(sizes, dense=True).name)
    return f"xp.{name}([{', '.join(g.sample(parts, len(parts)))}], axis={axis})"


def _unstack(g):
    x = g.array(_RANKS)
    axis = g.choice([axis for axis, size in enumerate(x.sizes) if size == g.fixed(size[0] % 10)])
    return f"xp.unstack({x}, axis={axis})[{g.randint(-1, 1)}]"


def _broadcast_arrays(g):
    x = g.array()
    return f"xp.broadcast_arrays({x}, {g.beside(x)})[1]"


def _meshgrid(g):
    indexing = g.choice(["xy", "ij"])
    return f"xp.meshgrid({g.array([1])}, {g.array([1])}, indexing={indexing!r})[{g.randint(0, 1)}]"


def _searchsorted(g):
    table = g.new([g.size()], g.dtype("iuf"), dense=True, fill="sorted")
    return f"xp.searchsorted({table}, {g.array(kinds='iuf')}, side={g.choice(['left', 'right'])!r})"


ARRANGING = {name: _of_one(name, arguments) for name, arguments in _ARGUMENTS.items()}
ARRANGING |= {name: partial(_join, name) for name in ("concat", "stack")}
ARRANGING |= {"unstack": _unstack, "broadcast_arrays": _broadcast_arrays, "meshgrid": _meshgrid}
ARRANGING |= {"searchsorted": _searchsorted}

_CUTS = (":", ":", ":", "1:", ":-1", "::2", "::-1", "1:4", "-3::-2", "2::3", "1:2", "0", "-1", "2")


def _key(g, x, may_gather):
    parts = [g.choice(_CUTS) for _ in x.sizes]
    if g.chance(0.3):
        axis = g.randrange(x.rank)
        sizes = [g.size()] if may_gather and g.chance(0.6) else []
        parts[axis] = g.positions(sizes, x.sizes[axis], signed=True).name
    return parts


def _slice(g):
    require(g.mode != "eager")
    x = g.array(_RANKS)
    parts = _key(g, x, may_gather=True)
    if g.chance(0.2):
        parts.insert(g.randint(0, x.rank), "None")
    return f"{x}[{', '.join(parts)}]"


def _update(g):
    """A copy with a slice replaced, which `out=` may turn into a write in place."""
    require(g.mode != "eager")
    x = g.array(_RANKS)
    key, text = ", ".join(_key(g, x, may_gather=False)), f"xp.asarray({x}, copy=True)"
    other = g.shaped(x.sizes, dense=True)
    right = g.choice([g.number(x.dtype), f"{other}[{key}]", f"xp.flip({x}[{key}])"])
    return f"{text}; $[{key}] {g.choice(['=', '=', '+=', '*='])} {right}"


SUBSCRIPTS = {"slice": _slice, "view": _slice, "asarray": _update}


def _filled(name, g):
    dtype = g.dtype()
    value = f", {g.number(dtype)}" * name.startswith("full")
    first = g.array() if name.endswith("like") else g.spell_shape(g.shape(g.randint(0, 3)))
    return f"xp.{name}({first}{value}, dtype={dtype!r})"


def _arange(g):
    start, step = g.randint(-3, 3), g.choice([1, 1, 2, 3, -1])
    return f"xp.arange({start}, {g.spell(g.size())}, {step}, dtype={g.dtype()!r})"


def _linspace(g):
    options = f"dtype={g.result_type('f')!r}, endpoint={g.chance(0.5)}"
    return f"xp.linspace(1, {g.randint(2, 5)}, {g.spell(g.size())}, {options})"


def _eye(g):
    options = f"k={g.randint(-2, 2)}, dtype={g.dtype()!r}"
    return f"xp.eye({g.spell(g.size())}, {g.spell(g.size())}, {options})"


_FILLS = [name + like for name in ("zeros", "ones", "empty", "full") for like in ("", "_like")]
CREATING = {name: partial(_filled, name) for name in _FILLS}
CREATING |= {"arange": _arange, "linspace": _linspace, "eye": _eye}


def _of_sparse(method):
    def recipe(g):
        x = g.choice([x for x in g.arrays if x.format][-2:])
        require(g.mode != "eager")
        return f"{x}.{method(g, x)}"

    return recipe


SPARSE = {
    "to_dense": _of_sparse(lambda g, x: "to_dense()"),
    "convert": _of_sparse(lambda g, x: f"convert({g.format(x.sizes)!r})"),
    "with_values": _of_sparse(lambda g, x: f"with_values(xp.square({x}.values))"),
}
