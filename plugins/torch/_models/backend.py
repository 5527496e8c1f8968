"""The backend of `torch.compile`, which PyTorch finds through the package's entry point.

AOTAutograd, or `inference`, gives it graphs of ATen ops, in which weights are arguments.
Each becomes a graph of calls to compiled segments, with PyTorch's own ops between them.
"""

import functools
import logging
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import einloom as el
import torch
from einloom import ir
from einloom._torch import wrap
from torch._dynamo.backends.common import aot_autograd
from torch._functorch._aot_autograd.utils import make_boxed_func
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import Graph, GraphModule, Node

from .._pool import on_torch_pool
from . import inference, translation
from .decompositions import decompositions
from .partition import Segment, Stage, is_update, partition, producer
from .translation import Translation, example, inverse, is_number, is_own, memory_order

_LOG = logging.getLogger("einloom.torch")


def backend(
    graph: GraphModule, examples: Sequence[Any], *, options: Mapping[str, object] | None = None
) -> Callable[..., Any]:
    """With `options={"fallback": False}`, an op that Einloom lacks is an error."""
    settings = {"fallback": True, **(options or {})}
    if len(settings) > 1 or not isinstance(settings["fallback"], bool):
        raise ValueError(f"options is {options}, but the one option is 'fallback', True or False")
    compile = functools.partial(_compile, may_fall_back=bool(settings["fallback"]))
    if module := inference.capture(graph, examples):
        return compile(module)
    return aot_autograd(
        fw_compiler=lambda module, _: make_boxed_func(compile(module)),
        decompositions=decompositions(composites=False),
        partition_fn=min_cut_rematerialization_partition,
        keep_inference_input_mutations=True,
    )(graph, examples)


def _compile(module: GraphModule, *, may_fall_back: bool) -> Callable[..., Any]:
    ops = [node for node in module.graph.nodes if node.op == "call_function"]
    # A number is Python's to compute, unless it is read from a tensor.
    ops = [
        n for n in ops if producer(n) is n and (not is_number(n) or "unbacked_bindings" in n.meta)
    ]
    refused = {node: reason for node in ops if (reason := translation.refusal(node))}
    while True:
        stages = partition(module.graph, refused)
        traced = [_trace(stage.segment) for stage in stages]
        found = {producer(node): why for _, faults in traced for node, why in faults.items()}
        if not found:
            break
        refused |= found
    # An op of Einloom's that cannot be inlined, such as a sparse one, still runs as its kernel.
    if names := ", ".join(sorted({why for node, why in refused.items() if not is_own(node)})):
        if not may_fall_back:
            raise NotImplementedError(f"Einloom cannot compile {names}")
        _LOG.info("left to PyTorch: %s", names)
    stitched = _stitch(module.graph, stages, [program for program, _ in traced])
    return GraphModule(module, stitched).forward


def _order(node: Node) -> list[int] | None:
    """How to permute a tensor into one that is row-major, if it is not."""
    order = [] if is_number(node) else memory_order(example(node))
    return None if order == sorted(order) else order


def _trace(segment: Segment) -> tuple[ir.Module, dict[Node, str]]:
    """A segment's function, in which every tensor is row-major, and the ops that it refuses."""
    run = Translation()

    def permuted(x: Any, order: list[int] | None) -> Any:
        return el.permute_dims(x, order) if order else x

    def body(arguments: list[Any]) -> list[Any]:
        pairs = zip(segment.inputs, arguments, strict=True)
        run.take({node: permuted(x, inverse(_order(node) or [])) for node, x in pairs})
        run.run(segment.nodes)
        return [permuted(run.values[n], _order(n)) for n in segment.outputs if not run.refused]

    parameters = [translation.parameter(node, _order(node)) for node in segment.inputs]
    return translation.trace(body, parameters), run.refused


def _caller(program: ir.Module) -> Callable[..., Sequence[torch.Tensor]]:
    function = el.compile(program)["main"]

    def einloom_segment(arguments: Sequence[Any], out: Sequence[Any] | None) -> Any:
        places = None if out is None else tuple(out) if len(out) > 1 else out[0]
        results = on_torch_pool(function, *arguments, out=places)
        results = results if isinstance(results, tuple) else [results]
        # Without a tensor among the arguments, nothing has told the call to give PyTorch's.
        return [x if isinstance(x, torch.Tensor) else wrap(x) for x in results]

    return einloom_segment


def _stitch(original: Graph, stages: Sequence[Stage], programs: Sequence[ir.Module]) -> Graph:
    graph = Graph()
    made: dict[Node, Node] = {}

    def get(node: Node) -> Node:
        if node not in made:
            made[node] = graph.node_copy(node, get)
        return made[node]

    def permuted(node: Node, order: list[int] | None) -> Node:
        return graph.call_method("permute", (node, order)) if order else node

    for node in original.find_nodes(op="placeholder"):
        get(node)
    for stage, program in zip(stages, programs, strict=True):
        if outputs := stage.segment.outputs:
            arguments = [permuted(get(node), _order(node)) for node in stage.segment.inputs]
            out = [
                permuted(get(node.all_input_nodes[0]), _order(node)) if is_update(node) else None
                for node in outputs
            ]
            call = graph.call_function(_caller(program), (arguments, out if any(out) else None))
            for position, node in enumerate(outputs):
                result = graph.call_function(operator.getitem, (call, position))
                made[node] = permuted(result, inverse(_order(node) or []))
        for node in stage.eager:
            get(node)
    get(original.output_node())
    return graph
