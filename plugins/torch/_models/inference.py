"""The ATen ops of a graph that needs nothing else from AOTAutograd.

AOTAutograd runs a graph twice, on tensors that record each write and alias. With no gradient,
write, symbolic size or result that views an argument, one plain run does, in half the time.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._guards import TracingContext
from torch._subclasses import FakeTensor
from torch.fx import GraphModule, Interpreter, Node
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.traceback import preserve_node_meta

from .decompositions import decompositions
from .symbols import symbols_in
from .translation import tensor_fault


def capture(graph: GraphModule, examples: Sequence[Any]) -> GraphModule | None:
    """None unless Dynamo's graph is of that kind."""
    context = TracingContext.try_get()
    if context is None or torch.is_grad_enabled() or torch._C._is_any_autocast_enabled():
        return None
    if any(type(x) not in (torch.Tensor, torch.nn.Parameter) for x in examples):
        return None
    *nodes, output = graph.graph.nodes
    if not all(_is_plain(x) for node in nodes for x in _values(node)):
        return None
    if _storages(output.all_input_nodes) & _storages(graph.graph.find_nodes(op="placeholder")):
        return None
    mode: Any = context.fake_mode
    fakes = [mode.from_tensor(x, static_shapes=True) for x in examples]
    with mode, enable_python_dispatcher(), preserve_node_meta():
        module = make_fx(Interpreter(graph).run, decompositions(composites=False))(*fakes)
    if any(_writes(node) for node in module.graph.nodes):
        return None
    module.graph.eliminate_dead_code()
    return module


def _values(node: Node) -> Sequence[Any]:
    """What Dynamo has inferred. A node that changes a mode, or names a nested graph, has None."""
    value = node.meta.get("example_value") if node.op != "get_attr" else None
    return value if isinstance(value, tuple | list) and value else [value]


def _is_plain(x: Any) -> bool:
    """Whether it is a dense tensor of fixed sizes that was never written to."""
    return type(x) is FakeTensor and not (
        tensor_fault(x) or symbols_in(x) or x.is_inference() or x._version
    )


def _storages(nodes: Sequence[Node]) -> set[int]:
    return {x.untyped_storage()._cdata for node in nodes for x in _values(node)}


def _writes(node: Node) -> bool:
    """A write can hide in an op, as in a batch norm that trains."""
    return isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable
