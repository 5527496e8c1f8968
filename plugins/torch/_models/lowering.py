"""`einloom.torch.lower`: an exported program as one MLIR function, with its weights inside."""

from collections.abc import Mapping
from typing import Any

import torch
from einloom import ir
from einloom._trace import loops, promotion, sizes, views
from einloom._trace.state import current
from einloom._trace.values import Traced
from einloom.dialects import arith, loom, tensor
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Node

from . import translation
from .decompositions import decompositions
from .partition import producer
from .rules import aten
from .symbols import expression
from .translation import Translation, example, is_number
from .weights import Weights

_BITS = {None: None, "int8": 8, "int4": 4}


class _CannotLowerError(NotImplementedError, ValueError):
    """Ops that Einloom lacks, and a bad value like every other program that it refuses."""


def lower(program: ExportedProgram, weights: str | None = None) -> ir.Module:
    """The program as a module with the function `main`, in which its weights are constants.

    `main` takes the program's tensors and dynamic ints, and then the buffers that it changes. It
    gives the program's results, and then the new value of each argument that it changes.
    With `weights="int8"` or `"int4"`, the matrices of linear layers are quantised, and embedding
    tables get 8 bits.
    """
    if not isinstance(program, ExportedProgram):
        raise TypeError(
            f"lower: program is of type {type(program).__name__}, "
            "but the result of torch.export.export was expected"
        )
    if weights not in tuple(_BITS):
        raise ValueError(f"lower: weights is {weights!r}, but must be None, 'int8' or 'int4'")
    program = program.run_decompositions(dict(decompositions()))
    inputs, constants, outputs = _interface(program)
    if bits := _BITS[weights]:
        constants.quantize(program.graph, bits)
    run = Translation()

    def body(arguments: list[Any]) -> list[Any]:
        run.take(dict(zip(inputs, arguments, strict=True)))
        run.values.update(constants.values())
        _check_ranges(run, inputs, program.range_constraints)
        for node in program.graph.nodes:
            if node.op == "call_function":
                _translate(run, node)
        if run.refused:
            names = ", ".join(sorted(set(run.refused.values())))
            raise _CannotLowerError(f"lower: Einloom cannot compile {names}")
        return [run.value(each) if isinstance(each, Node) else each for each in outputs]

    return translation.trace(body, [translation.parameter(node) for node in inputs])


def _interface(program: ExportedProgram) -> tuple[list[Node], Weights, list[Any]]:
    """The arguments of `main`, its constants and its results."""
    signature, state = program.graph_signature, {**program.state_dict, **program.constants}
    returned: Any = program.graph.output_node().args[0]
    results, changed = [], {}
    for spec, node in zip(signature.output_specs, returned, strict=True):
        if spec.kind == OutputKind.USER_OUTPUT:
            results += [] if node is None else [node]
        elif spec.target is not None:
            changed[spec.target] = node
    given, buffers, constants = {}, {}, {}
    placeholders = program.graph.find_nodes(op="placeholder")
    for source, node in zip(signature.input_specs, placeholders, strict=True):
        value = example(node)
        if isinstance(value, torch.Tensor) and (fault := translation.tensor_fault(value)):
            raise _CannotLowerError(f"lower: Einloom cannot compute {fault}, as {node.name} needs")
        if source.kind == InputKind.USER_INPUT:
            if isinstance(value, torch.Tensor | torch.SymInt):
                given[node.name] = node
        elif source.target in changed:
            buffers[source.target] = node
        elif source.target in state and isinstance(value, torch.Tensor):
            constants[node] = state[source.target]
    arguments = given | buffers
    results += [changed[name] for name in arguments if name in changed]
    return list(arguments.values()), Weights(constants), results


def _check_ranges(run: Translation, inputs: list[Node], ranges: Mapping[Any, Any]) -> None:
    """Have each call refuse a size that the program was not exported for."""
    for node in inputs:
        value = example(node)
        named = {node.name: value} if is_number(node) else {}
        for axis, size in enumerate(getattr(value, "shape", ())):
            named[f"axis {axis} of {node.name}"] = size
        for name, number in named.items():
            if (allowed := ranges.get(expression(number))) is None:
                continue
            size, message = run.symbols.value(number), f"{name} is {{}}, but must be at"
            # PyTorch traces as if no size were 0 or 1, and yet accepts both.
            if allowed.lower.is_Integer and (low := int(allowed.lower)) > 2:
                sizes.require(size - low, ValueError, f"{message} least {low}", size)
            if allowed.upper.is_Integer:
                high = int(allowed.upper)
                sizes.require(high - size, ValueError, f"{message} most {high}", size)


def _as_number(x: Traced, name: str) -> Any:
    """What `x.item()` gives: a size, or for a float a weak 0-d array."""
    scalar = views.reshape(x, [])
    if promotion.letter(x._dtype) == "f":
        return Traced(loops.cast(scalar, "float64")._value, "float64", [], weak=True)
    value = loops.cast(scalar, "int64")._value
    # Sizes may depend on it from here on, so they can no longer go to the head of the function.
    current().prologue = ir.InsertionPoint(arith.ConstantOp.create_index(0))
    return sizes.of_int(name, value)


def _translate(run: Translation, node: Node) -> None:
    is_bool = isinstance(example(node), torch.SymBool)
    if node.target is aten._assert_scalar.default:
        condition, message = node.args
        if run.knows(node) and isinstance(condition, Node):
            run.symbols.require(expression(example(condition)), str(message))
    elif node.target is aten._assert_async.msg:
        holds = loops.cast(views.reshape(run.value(node.all_input_nodes[0]), []), "bool")
        loom.check(tensor.extract(holds._value, []), loom.Fault.value, str(node.args[1]), [])
    elif node.target is aten._local_scalar_dense.default and not is_bool:
        run.symbols.learn(example(node), _as_number(run.value(node.all_input_nodes[0]), node.name))
    elif is_number(node) and "unbacked_bindings" not in node.meta:
        return
    elif producer(node) is node and (reason := translation.refusal(node)):
        run.refuse(node, reason)
    elif run.knows(node):
        run.run([node])
    else:
        run.refuse(node, next(iter(run.refused.values()), translation.name_of(node)))
