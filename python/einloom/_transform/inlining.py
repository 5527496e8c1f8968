"""Makes a program part of the function that is being traced."""

from collections.abc import Sequence
from typing import Any

from .. import _mlir, ir
from .._core import CompileError
from .._trace import apply, loops, sizes, terms, values
from .._trace.values import Traced
from ..dialects import tensor
from .program import Program
from .signature import Type


def inline(program: Program, arguments: Sequence[Any]) -> tuple[Traced, ...]:
    given = [
        _as_argument(f"{program.name}: argument {position}", argument, type)
        for position, (argument, type) in enumerate(zip(arguments, program.arguments, strict=True))
    ]
    shapes = [x.shape if x._format is None else (*x.shape, x.values.size) for x in given]
    context = ir.Context.current
    bytecode = bytes(program.normalized().source.source)
    module = ir.Module._new(context, _mlir.Operation.read_bytecode(context._handle, bytecode))
    function, *others = module.body.operations
    if others:
        raise CompileError(f"{program.name} is recursive, so it cannot be part of another function")

    body = function.regions[0].blocks[0]
    copies = {p: _cast(x._value, p.type) for p, x in zip(body.arguments, given, strict=True)}
    *ops, terminator = body.operations
    for op in ops:
        _copy(op, copies)
    computed = [copies[value] for value in terminator.operands]

    results = []
    result_shapes = program.result_shapes(shapes, sizes.minimum, sizes.maximum)
    for value, type, shape in zip(computed, program.results, result_shapes, strict=True):
        if not isinstance(value.type, ir.ShapedType):
            value = tensor.from_elements(values.tensor_type((), type.dtype), [value])
        if any(size is None for size in shape):
            if len(shape) > 1:
                raise CompileError(f"{program.name} has a result whose shape depends on data")
            shape = (sizes.of_length(value),)
        results.append(Traced(value, type.dtype, shape))
    return tuple(results)


def _copy(op: ir.Operation, copies: dict[ir.Value, ir.Value]) -> None:
    """Build `op` again at the insertion point, since no op can leave its module."""
    copy = ir.Operation.create(
        op.name,
        results=op.results.types,
        operands=[copies[operand] for operand in op.operands],
        attributes=dict(op.attributes),
        regions=len(op.regions),
        loc=op.location,
    )
    copies.update(zip(op.results, copy.results, strict=True))
    for region, into in zip(op.regions, copy.regions, strict=True):
        for block in region:
            new = into.blocks.append(*block.arguments.types)
            copies.update(zip(block.arguments, new.arguments, strict=True))
            with ir.InsertionPoint(new):
                for nested in block:
                    _copy(nested, copies)


def _as_argument(role: str, argument: object, type: Type) -> Traced:
    x = apply.as_array(argument, role)
    if x._weak and x._dtype != type.dtype:
        return loops.tabulate((), lambda: terms.convert(terms.Read(x, ()), type.dtype))
    return x


def _cast(value: ir.Value, type: ir.Type) -> ir.Value:
    if value.type == type:
        return value
    cast: ir.Value = (
        tensor.cast(type, value) if isinstance(type, ir.ShapedType) else tensor.extract(value, [])
    )
    return cast
