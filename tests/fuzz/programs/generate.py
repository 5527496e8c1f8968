"""The program of a seed."""

import re
from pathlib import Path

from .draft import Draft
from .oracle.values import kind
from .program import Program, names_in
from .recipes import GROUPS
from .shrink import pruned

_TARGETS = Path(__file__).parents[3] / "runtime/abi/targets.h"
TILES = re.findall(r'\{"([\w-]+)", k', _TARGETS.read_text())

# The groups of recipes that a program draws from. Narrow themes make what fuses meet often.
_THEMES = [
    *[[*GROUPS, "elementwise", "elementwise", "arranging", "arranging", "reductions"]] * 4,
    ["elementwise", "elementwise", "elementwise", "arithmetic", "reductions"],
    ["products", "products", "arithmetic", "arithmetic", "arranging", "subscripts"],
    ["products", "rows", "rows", "arithmetic", "elementwise"],
    ["arranging", "arranging", "subscripts", "arithmetic", "reductions"],
    ["notation", "notation", "arithmetic", "subscripts"],
    ["windows", "layers", "layers", "arithmetic"],
]
_SPARSE_THEME = ["products", "products", "arithmetic", "elementwise", "reductions", "notation"]
_LARGE_THEME = ["products", "products", "products", "rows", "layers", "arithmetic"]
_LENGTHS = [1, 1, 2, 2, 2, 3, 3, 4, 6]
_ATTEMPTS = 12


def _add(draft, recipe):
    return any(draft.attempt(recipe) for _ in range(_ATTEMPTS))


def _loss(draft):
    x = next(x for x in reversed(draft.arrays) if kind(x.dtype) in "fc")
    weights = draft.new(x.sizes, "float64", dense=True, fill="real")
    return f"xp.sum(xp.real(xp.multiply({x}, {weights})))"


def generate(seed, first=None, length=None, reference=1.0):
    """With a recipe as `first`, the program starts with that if it can.

    `reference` is the chance that it runs as plain loops too.
    """
    draft = Draft(seed)
    theme = draft.choice(_THEMES)
    if draft.is_sparse and draft.chance(0.7):
        theme = [*_SPARSE_THEME, "sparse", "arranging"]
    if draft.is_large and draft.chance(0.6):
        theme = _LARGE_THEME
    length = length or (1 if draft.mode == "eager" else draft.choice(_LENGTHS))
    if first:
        _add(draft, first)
    while len(draft.statements) < length:
        _add(draft, draft.choice(list(GROUPS[draft.choice(theme)].values())))

    names = [names_in(statement) for statement in draft.statements]
    read = {name for each in names for name in each if name != each[0]}
    results = [each[0] for each in names if each[0] not in read or draft.chance(0.15)]
    varied = ()
    if draft.varied and _add(draft, _loss):
        results = names_in(draft.statements[-1])[:1]
        varied = tuple(x for x in draft.varied if x == draft.varied[0] or draft.chance(0.7))
    program = Program(
        seed,
        tuple(draft.inputs),
        tuple(draft.statements),
        tuple(results),
        draft.calls,
        draft.mode,
        varied,
        draft.layout(4, steps=(1, 1, -1, 2)) if draft.chance(0.5) else Program.out,
        draft.choice(TILES) if draft.chance(0.4) else "",
        ("tuned", "reference") if draft.chance(reference) else ("tuned",),
    )
    return pruned(program)
