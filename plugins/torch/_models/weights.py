"""The tensors that an exported program holds, as constants, and their quantisation."""

from collections.abc import Hashable
from typing import Any

import torch
from torch.fx import Graph, Node

import einloom as el
from einloom._trace import apply

from .rules.table import aten
from .translation import example

GROUP_SIZE = 32


def _identity(tensor: torch.Tensor) -> Hashable:
    """The same for tied weights, which a module then stores once."""
    return tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype


class Weights:
    """The constants of a graph, by the nodes that stand for them."""

    def __init__(self, tensors: dict[Node, torch.Tensor]) -> None:
        self._tensors = {node: tensor.detach() for node, tensor in tensors.items()}
        self._bits: dict[Node, int] = {}

    def quantize(self, graph: Graph, bits: int) -> None:
        """Make each product with a constant matrix a `linear`, and mark that matrix and tables."""
        for node in list(graph.nodes):
            arguments: Any = node.args
            if node.target is aten.embedding.default:
                if (table := self._matrix(arguments[0])) is not None:
                    node.update_arg(0, self._quantized(graph, node, table, bits))
            elif (operands := self._as_linear(node)) is not None:
                x, matrix, bias = operands
                node.target = aten.linear.default
                node.args = x, self._quantized(graph, node, matrix, bits), bias
        graph.eliminate_dead_code()

    def values(self) -> dict[Node, Any]:
        """In a trace, the constants that the graph reads."""
        made: dict[Hashable, Any] = {}
        values = {}
        for node, tensor in self._tensors.items():
            if not node.users:
                continue
            bits = self._bits.get(node)
            if (key := (_identity(tensor), bits)) not in made:
                made[key] = (
                    el.quantize(tensor, bits=bits, group_size=GROUP_SIZE)
                    if bits
                    else apply.as_array(tensor, f"the weight {node.name}")
                )
            values[node] = made[key]
        return values

    def _as_linear(self, node: Node) -> tuple[Node, torch.Tensor, Node | None] | None:
        arguments: Any = node.args
        if node.target is aten.linear.default:
            x, weight, bias = (*arguments, node.kwargs.get("bias"))[:3]
        elif node.target in (aten.mm.default, aten.addmm.default) and not node.kwargs:
            bias, x, weight = (None, *arguments)[-3:]
        else:
            return None
        if (matrix := self._matrix(weight)) is None:
            return None
        return x, matrix if node.target is aten.linear.default else matrix.T, bias

    def _matrix(self, node: Node) -> torch.Tensor | None:
        """The value of a node that is a constant matrix of floats, or the transpose of one."""
        if node.target is aten.permute.default:
            matrix = self._matrix(node.all_input_nodes[0])
            return None if matrix is None else aten.permute(matrix, node.args[1])
        tensor = self._tensors.get(node)
        is_matrix = tensor is not None and tensor.ndim == 2 and tensor.is_floating_point()
        return tensor if is_matrix else None

    def _quantized(self, graph: Graph, user: Node, matrix: torch.Tensor, bits: int) -> Node:
        with graph.inserting_before(next(iter(graph.nodes))):
            node = graph.placeholder(f"{user.name}_weight")
        node.meta["val"] = example(user).new_empty(matrix.shape)
        self._tensors[node], self._bits[node] = matrix, bits
        return node
