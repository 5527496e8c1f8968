"""The tensors that an exported program holds, as constants, and their quantisation."""

from collections.abc import Hashable
from typing import Any

import einloom as el
import torch
from einloom._trace import apply
from einloom._trace.values import Traced
from torch.fx import Graph, Node

from .rules import aten
from .translation import example

_GROUP_SIZE = 32
# With 4 bits in its embedding table too, GPT-2's perplexity is more than ten times as high.
_TABLE_BITS = 8


class Constant(Traced):
    """It keeps its `tensor`, from which an op of Einloom's makes a sparse operand's pattern."""

    def __init__(self, tensor: torch.Tensor, name: str) -> None:
        array = apply.as_array(tensor, f"the weight {name}")
        super().__init__(array._value, array._dtype, array.shape)
        self.tensor = tensor


def _identity(tensor: torch.Tensor) -> Hashable:
    """The same for tied weights, which a module then stores once."""
    return tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype


class Weights:
    """The constants of a graph, by the nodes that stand for them."""

    def __init__(self, tensors: dict[Node, torch.Tensor]) -> None:
        self._tensors = {node: tensor.detach() for node, tensor in tensors.items()}
        self._quantized: dict[Node, Any] = {}
        self._made: dict[Hashable, Any] = {}

    def quantize(self, graph: Graph, bits: int) -> None:
        """Quantise embedding tables, and the constant matrix of each product, now a `linear`."""
        # Tables go first, so that an output layer that is tied to one shares it.
        for node in graph.find_nodes(op="call_function", target=aten.embedding.default):
            if (table := self._matrix(node.all_input_nodes[0])) is not None:
                node.update_arg(0, self._stand_in(graph, node, table, _TABLE_BITS))
        for node in list(graph.nodes):
            if (operands := self._as_linear(node)) is not None:
                x, matrix, bias = operands
                node.target = aten.linear.default
                node.args, node.kwargs = (x, self._stand_in(graph, node, matrix, bits), bias), {}
        graph.eliminate_dead_code()

    def values(self) -> dict[Node, Any]:
        """In a trace, the constants that the graph reads."""
        used = {node: tensor for node, tensor in self._tensors.items() if node.users}
        distinct = {_identity(tensor): (tensor, node.name) for node, tensor in used.items()}
        constants = {key: Constant(*pair) for key, pair in distinct.items()}
        return {node: constants[_identity(x)] for node, x in used.items()} | self._quantized

    def _as_linear(self, node: Node) -> tuple[Any, torch.Tensor, Any] | None:
        """The input, the weight and the bias of a product with a constant matrix."""
        arguments: Any = node.args
        weight: Any
        if node.target is aten.linear.default:
            x, weight, bias = [*arguments, node.kwargs.get("bias")][:3]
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

    def _stand_in(self, graph: Graph, user: Node, matrix: torch.Tensor, bits: int) -> Node:
        with graph.inserting_before(next(iter(graph.nodes))):
            node = graph.placeholder(f"{user.name}_weight")
        node.meta["val"] = example(user).new_empty(matrix.shape)
        if (key := _identity(matrix)) not in self._made:
            self._made[key] = el.quantize(matrix, bits=bits, group_size=_GROUP_SIZE)
        self._quantized[node] = self._made[key]
        return node
