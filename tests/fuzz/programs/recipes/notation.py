"""Statements in index notation: maps, reductions, stencils, gathers and scatters."""

from functools import partial

from ..oracle.values import kind, require


class _Statement:
    """Its indices take their sizes from a first array. Further arrays are made to fit."""

    def __init__(self, g, odd_subscripts):
        self.g, self.odd_subscripts = g, odd_subscripts
        self.first = g.array((1, 2, 2, 2, 3))
        sizes = [*self.first.sizes, g.size(), g.new_size()][: self.first.rank + g.randint(0, 2)]
        self.sizes = dict(zip("ijklm", sizes, strict=False))
        self.unbounded = set(list(self.sizes)[self.first.rank :])

    def subscript(self, index, is_odd):
        """Its text, and the size of an axis that holds it."""
        g, size = self.g, self.sizes[index]
        if not is_odd:
            self.unbounded.discard(index)
            return index, size
        other, step, shift = g.choice(list(self.sizes)), g.randint(1, 3), g.randint(0, 2)
        group, table = g.choice([2, 3, 4, 8, 32]), g.size()
        match g.randrange(7):
            case 0:
                return f"{step} * {index} + {shift}", [
                    max(step * n + shift - step + 1, 0) for n in size
                ]
            case 1:
                pairs = zip(size, self.sizes[other], strict=True)
                return f"{step} * {index} + {other}", [
                    max(step * n - step + m, 0) for n, m in pairs
                ]
            case 2:
                return f"{index} // {group}", [-(-n // group) for n in size]
            case 3:
                return f"({index} + {shift}) % {group}", g.fixed(group)
            case 4:
                return f"{g.spell(size)} - 1 - {index}", size
        self.unbounded.discard(index)
        return f"{g.positions([size], table)}[{index}]", table

    def place(self, indices, share_of_odd):
        pairs = [self.subscript(index, self.g.chance(share_of_odd)) for index in indices]
        return ", ".join(text for text, _ in pairs), [tuple(size) for _, size in pairs]

    def read(self, indices, share_of_odd=0):
        key, sizes = self.place(indices, share_of_odd)
        return f"{self.g.shaped(sizes)}[{key}]"

    def term(self, dtype):
        g, indices = self.g, list(self.sizes)
        reads = [f"{self.first}[{', '.join(indices[: self.first.rank])}]"]
        for _ in range(g.choice([0, 1, 1, 1, 2])):
            chosen = g.sample(indices, g.randint(1, min(len(indices), 3)))
            reads.append(self.read(chosen, self.odd_subscripts))
        if self.unbounded:
            reads.append(self.read(sorted(self.unbounded)))
        reads += [g.choice(indices)] * g.chance(0.1)
        term, *others = (f"xp.astype({read}, {dtype!r})" for read in reads)
        forms = ["{} * {}"] * 5 + ["({} + {})", "xp.square({} - {})", "xp.maximum({}, {})"]
        for other in others:
            term = g.choice([*forms, "xp.where(xp.greater({1}, 0), {0}, 1)"]).format(term, other)
        return term


def _assignment(odd_reads, odd_target, g):
    require(g.mode != "eager")
    statement = _Statement(g, odd_reads)
    indices, dtype = list(statement.sizes), g.result_type()
    kept = g.sample(indices, g.randint(1, min(len(indices), 3)))
    key, sizes = statement.place(sorted(kept) if g.chance(0.6) else kept, odd_target)
    term = statement.term(dtype)
    combiners = ["multiply", "minimum", "maximum"]
    combiners += ["bitwise_and", "bitwise_or"] * (kind(dtype) in "biu")
    forms = ["+= {}"] * 5 + [f"= xp.{g.choice(combiners)}($[{key}], {{}})"] * 3
    if len(kept) == len(indices) and (not odd_target or len(kept) == 1):
        forms += ["= {}"] * 8
    form = g.choice(forms)
    if g.is_sparse and not odd_target and "$" not in form and g.chance(0.4):
        start = f"xp.zeros({g.spell_shape(sizes)}, dtype={dtype!r}, format={g.format(sizes)!r})"
    elif g.chance(0.5):
        start = f"xp.full({g.spell_shape(sizes)}, {g.choice([0, 0, 1])}, dtype={dtype!r})"
    else:
        start = f"xp.asarray({g.shaped(sizes, dense=True)}, dtype={dtype!r}, copy=True)"
    return (
        f"{start}; {', '.join(indices)}, = xp.indices({len(indices)}); $[{key}] {form.format(term)}"
    )


NOTATION = {
    "indices": partial(_assignment, 0, 0),
    "gather": partial(_assignment, 0.6, 0),
    "scatter": partial(_assignment, 0.2, 0.6),
}
