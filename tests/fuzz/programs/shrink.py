"""Makes a failing program smaller and plainer, step by step, for as long as it still fails."""

import dataclasses

from .draft import INVALID
from .program import Input, Program, names_in


def pruned(program):
    """Without what the results do not need."""
    needed, statements = set(program.results), []
    for statement in reversed(program.statements):
        if names_in(statement)[0] in needed:
            needed.update(names_in(statement))
            statements.insert(0, statement)
    return program.changed(
        inputs=tuple(x for x in program.inputs if x.name in needed or x.name in program.varied[:1]),
        statements=tuple(statements),
        varied=tuple(x for x in program.varied if x in needed or x == program.varied[0]),
    )


def _fewer_statements(program):
    defined = [names_in(statement)[0] for statement in program.statements]
    for name in defined:
        if (name,) != program.results:
            yield program.changed(results=(name,), varied=())
    for name in program.results:
        if len(program.results) > 1:
            yield program.changed(results=tuple(x for x in program.results if x != name))
    for name in program.varied:
        if len(program.varied) > 1:
            yield program.changed(varied=(name,))
    try:
        calls = [program.evaluate(program.data(call)) for call in range(program.calls)]
    except INVALID:
        return
    # An input takes the place of a statement.
    for name, statement in reversed(list(zip(defined, program.statements, strict=True))):
        value = calls[0][name]
        sizes = tuple(zip(*(names[name].shape for names in calls), strict=True))
        x = Input(name, sizes, value.dtype, "real" if program.varied else "small")
        varies = program.varied and value.dtype[0] in "fc"
        if name not in program.results:
            yield program.changed(
                inputs=(*program.inputs, x),
                statements=tuple(each for each in program.statements if each != statement),
                varied=(name,) if varies else program.varied,
            )


def _resized(program, resize, **fields):
    def apply(x):
        return x.changed(sizes=tuple(map(resize, x.sizes)), below=x.below and resize(x.below))

    return program.changed(inputs=tuple(map(apply, program.inputs)), **fields)


def _defaults(record, names):
    for field in dataclasses.fields(record):
        if field.name in names and getattr(record, field.name) != field.default:
            yield record.changed(**{field.name: field.default})


def _plainer(program):
    for lowering in program.lowerings if len(program.lowerings) > 1 else ():
        yield program.changed(lowerings=(lowering,))
    for call in range(program.calls if program.calls > 1 else 0):
        yield _resized(program, lambda size, call=call: size[call : call + 1], calls=1)
    yield from _defaults(program, ["mode", "out", "tiles"])
    for x in program.inputs:
        names = ["layout", "format", "density", "index_bits"] + ["role"] * (x.role == "captured")
        names += ["dtype", "fill"] * (not x.below and x.role != "number" and not program.varied)
        for plain in _defaults(x, names):
            yield program.changed(inputs=tuple(plain if y is x else y for y in program.inputs))


def _smaller(program):
    for old in sorted({size for x in program.inputs for size in x.sizes}, reverse=True):
        for limit in sorted({2, 3, max(old) // 2, max(old) * 3 // 4}):
            new = tuple(min(each, limit) for each in old)
            if limit > 1 and new != old:
                yield _resized(program, lambda size, old=old, new=new: new if size == old else size)


def shrink(program: Program, still_fails, attempts=150):
    """`still_fails` is asked at most `attempts` times."""
    tried = {program}
    while True:
        for step in (_fewer_statements, _plainer, _smaller):
            if found := _first_failing(step(program), still_fails, tried, attempts):
                program = found
                break
        else:
            return program


def _first_failing(candidates, still_fails, tried, attempts):
    for candidate in map(pruned, candidates):
        if candidate not in tried and len(tried) <= attempts:
            tried.add(candidate)
            if still_fails(candidate):
                return candidate
    return None
