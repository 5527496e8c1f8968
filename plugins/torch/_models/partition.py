"""Cuts a graph into the fewest segments that the ops left to PyTorch allow.

Each op gets the earliest stage at which its operands exist. A stage runs its compiled segment,
and then PyTorch's ops in their order, which keeps their side effects and random numbers in order.

A view has no stage: it is made again wherever it is needed. So a result that is a view of an
argument is a real one, as autograd expects, and a transposed weight is never copied.
"""

import operator
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx import Graph, Node

from .rules import aten
from .symbols import expression, symbols_in
from .translation import example, is_number


@dataclass
class Segment:
    nodes: list[Node] = field(default_factory=list)
    inputs: list[Node] = field(default_factory=list)
    outputs: list[Node] = field(default_factory=list)


@dataclass
class Stage:
    segment: Segment
    eager: list[Node]


def producer(node: Node) -> Node:
    """The op that gives a value, alone or among others."""
    return node.all_input_nodes[0] if node.target is operator.getitem else node


def is_view(node: Node) -> bool:
    return bool(getattr(producer(node).target, "is_view", False))


def is_update(node: Node) -> bool:
    """Whether it writes an argument's new value, as the end of a graph may."""
    return node.target is aten.copy_.default


class _Partition:
    def __init__(self, graph: Graph, refused: Collection[Node]) -> None:
        self._graph = graph
        self._refused = refused
        self._stages: dict[Node, int] = {}  # of the ops that are not made again
        self._sources: dict[Any, Node] = {}  # the first node that each symbol can be read from
        self._assign()

    def stages(self) -> list[Stage]:
        members: dict[int, list[Node]] = defaultdict(list)
        for node, stage in self._stages.items():
            members[stage].append(node)
        segments = {
            stage: self._segment([node for node in nodes if self._is_compiled(node)])
            for stage, nodes in members.items()
        }
        eager = [node for node in self._graph.nodes if node in self._refused or node.op == "output"]
        read = self._closure([source for node in eager for source in node.all_input_nodes])
        read.update(node for segment in segments.values() for node in segment.inputs)
        for stage, segment in segments.items():
            own = filter(self._is_compiled, members[stage])
            segment.outputs = [node for node in own if node in read or is_update(node)]
        return [
            Stage(segments[stage], [node for node in members[stage] if not self._is_compiled(node)])
            for stage in sorted(members)
        ]

    def _is_remade(self, node: Node) -> bool:
        is_free = is_view(node) or is_number(node)
        return node.op == "call_function" and is_free and producer(node) not in self._refused

    def _is_compiled(self, node: Node) -> bool:
        return node.op == "call_function" and producer(node) not in self._refused

    def _assign(self) -> None:
        # Stage s compiles at the time 2s, and runs PyTorch's ops at 2s + 1.
        times: dict[Node, int] = {}
        latest = last_eager = barrier = 0
        for node in self._graph.nodes:
            time = max([0, *(times[each] for each in node.all_input_nodes)])
            if node.op == "call_function" and not self._is_remade(node):
                writes = getattr(getattr(node.target, "_schema", None), "is_mutable", False)
                time = latest if writes else max(time, barrier)
                if self._is_compiled(node):
                    time += time % 2
                else:
                    time = last_eager = max(time | 1, last_eager)
                barrier = time if writes else barrier
                latest = max(latest, time)
                self._stages[node] = time // 2
            times[node] = time
            if node.op != "output" and not self._is_compiled(node):
                for symbol in _readable(node):
                    self._sources.setdefault(symbol, node)

    def _closure(self, nodes: list[Node]) -> set[Node]:
        """The nodes, and all that those among them which are made again are made from."""
        found, pending = set(nodes), list(nodes)
        while pending:
            if self._is_remade(node := pending.pop()):
                pending += set(node.all_input_nodes) - found
                found.update(node.all_input_nodes)
        return found

    def _segment(self, own: list[Node]) -> Segment:
        operands = [each for node in own for each in node.all_input_nodes if not is_number(each)]
        reached, members = self._closure([*own, *operands]), set(own)
        segment = Segment()
        for node in self._graph.nodes:
            if node in reached and not is_number(node):
                is_inside = node in members or self._is_remade(node)
                (segment.nodes if is_inside else segment.inputs).append(node)
        used = [example(each) for node in segment.nodes for each in (node, *node.all_input_nodes)]
        missing = symbols_in(used).difference(*map(_readable, segment.inputs))
        sources = (node for symbol, node in self._sources.items() if symbol in missing)
        segment.inputs += dict.fromkeys(sources)
        return segment


def _readable(node: Node) -> list[Any]:
    """The symbols that a node's value is, or has as sizes."""
    value = example(node)
    numbers = value.shape if isinstance(value, torch.Tensor) else [value] * is_number(node)
    return [formula for formula in map(expression, numbers) if formula.is_Symbol]


def partition(graph: Graph, refused: Collection[Node]) -> list[Stage]:
    """The stages of a graph in which PyTorch runs the `refused` ops."""
    return _Partition(graph, refused).stages()
