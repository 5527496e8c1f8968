"""Runs the nodes of a graph on traced arrays, each by its rule."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import einloom as el
import torch
from einloom import ir
from einloom._dtypes import BY_NAME
from einloom._trace import loops, sizes, values
from einloom._trace.program import Dynamic, Parameter, Tracer
from einloom._trace.values import Traced
from torch.fx import Node

from .rules import RULES, Result, UnsupportedError, aten
from .symbols import SYMBOLIC, Symbols, expression, symbols_in

# The result that PyTorch has inferred says all that these do.
_IMPLIED = {"device", "dtype", "layout", "memory_format", "non_blocking", "pin_memory"}

# They restate what the graph's metadata has.
_REDUNDANT = (
    aten._assert_tensor_metadata.default,
    aten.sym_constrain_range.default,
    aten.sym_constrain_range_for_size.default,
)


def example(node: Node) -> Any:
    """The fake tensor, symbolic number or tuple that stands for a node's value."""
    return node.meta.get("val")


def is_number(node: Node) -> bool:
    return isinstance(example(node), (*SYMBOLIC, int, float))


def is_own(node: Node) -> bool:
    return getattr(node.target, "namespace", None) == "einloom"


def name_of(node: Node) -> str:
    is_op = isinstance(node.target, torch._ops.OperatorBase)
    return str(node.target if is_op else getattr(node.target, "__name__", node.target))


def _location(node: Node) -> ir.Location:
    """The path of the layer that an op belongs to, which profiles and errors then show."""
    paths = [path for path, _ in node.meta.get("nn_module_stack", {}).values() if path]
    return ir.Location.name(paths[-1]) if paths else ir.Location.unknown()


def _dtype(tensor: torch.Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def _tensors(nested: Any) -> list[torch.Tensor]:
    return [x for x in torch.utils._pytree.tree_leaves(nested) if isinstance(x, torch.Tensor)]


def tensor_fault(tensor: torch.Tensor) -> str | None:
    """Why a kernel cannot take a tensor, if it cannot."""
    if tensor.device.type != "cpu":
        return f"on the device {tensor.device}"
    if tensor.layout != torch.strided or tensor.is_nested:
        return "on a sparse or nested tensor"
    return None if _dtype(tensor) in BY_NAME else f"on {tensor.dtype}"


def refusal(node: Node) -> str | None:
    """The name of an op that cannot be translated, and why, as far as that shows without a try."""
    if not (node.target in RULES or node.target in _REDUNDANT or is_own(node)):
        return name_of(node)
    if node.meta.get("unbacked_bindings"):
        return f"{name_of(node)} with a shape that depends on data"
    tensors = _tensors([example(each) for each in (node, *node.all_input_nodes)])
    return next((f"{name_of(node)} {fault}" for fault in map(tensor_fault, tensors) if fault), None)


def memory_order(tensor: torch.Tensor) -> list[int]:
    """The axes by falling stride. Those of size 1 keep their place."""
    strides = [s if isinstance(s, int) else s.node.hint for s in tensor.stride()]
    axes = [axis for axis, size in enumerate(tensor.shape) if expression(size) != 1]
    if any(not strides[axis] for axis in axes):
        return list(range(tensor.ndim))
    by_stride = iter(sorted(axes, key=lambda axis: -strides[axis]))
    return [next(by_stride) if axis in axes else axis for axis in range(tensor.ndim)]


def inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def parameter(node: Node, order: Sequence[int] | None = None) -> Parameter:
    """The argument that a node's value is passed as, with its axes in `order`."""
    value = example(node)
    if not isinstance(value, torch.Tensor):
        return Parameter((), "int64" if isinstance(value, int | torch.SymInt) else "float64", True)
    formulas = [expression(value.shape[axis]) for axis in order or range(value.ndim)]
    return Parameter(
        tuple(int(n) if n.is_Integer else Dynamic(str(n)) for n in formulas), _dtype(value)
    )


def trace(body: Callable[[list[Any]], object], parameters: Sequence[Parameter]) -> ir.Module:
    return Tracer(located=False).run("main", body, parameters)[0]


class Translation:
    """The values of a graph's nodes in one trace.

    An op that cannot be translated is noted in `refused`, and the rest of the graph is still
    tried, so that one pass finds them all.
    """

    def __init__(self) -> None:
        self.symbols = Symbols()
        self.values: dict[Node, Any] = {}
        self.refused: dict[Node, str] = {}

    def take(self, arguments: dict[Node, Any]) -> None:
        """Make traced arguments the values of nodes, and learn the symbols from their shapes."""
        pairs: list[tuple[Any, Any]] = []
        for node, value in arguments.items():
            if is_number(node):
                pairs.append((example(node), value))
            else:
                pairs += zip(example(node).shape, value.shape, strict=True)
        for number, value in sorted(pairs, key=lambda pair: not expression(pair[0]).is_Symbol):
            self.symbols.learn(number, value)
        for node, value in arguments.items():
            if not is_number(node):
                self.values[node] = self._conform(value, self._result(example(node)), node.name)

    def run(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            try:
                with _location(node):
                    self.values[node] = self._translate(node)
            except UnsupportedError as error:
                self.refuse(node, f"{name_of(node)} {error}")
            except (TypeError, ValueError, IndexError) as error:
                self.refuse(node, f"{name_of(node)} ({error})")

    def refuse(self, node: Node, reason: str) -> None:
        def stand_in(tensor: torch.Tensor) -> Traced:
            shape = [int(n) if n.is_Integer else 1 for n in map(expression, tensor.shape)]
            try:
                return values.empty(self.symbols.shape(tensor), _dtype(tensor))
            except (UnsupportedError, TypeError, ValueError):
                return values.empty(shape, "float32")

        self.refused[node] = reason
        self.values[node] = torch.utils._pytree.tree_map_only(torch.Tensor, stand_in, example(node))

    def value(self, node: Node) -> Any:
        return self.symbols.value(example(node)) if is_number(node) else self.values[node]

    def knows(self, node: Node) -> bool:
        """Whether the symbols that a node depends on have values."""
        used = symbols_in([example(each) for each in (node, *node.all_input_nodes)])
        return all(symbol in self.symbols for symbol in used)

    def _translate(self, node: Node) -> Any:
        if node.target in _REDUNDANT:
            return None
        arguments: Any = torch.fx.map_arg(node.args, self.value)
        keywords = dict(torch.fx.map_arg(node.kwargs, self.value))
        if node.target is operator.getitem:
            return operator.getitem(*arguments)
        out = self._result(example(node))
        if isinstance(out, Result) and sizes.is_same(sizes.product(out.shape), 0):
            return values.empty(*out)
        if is_own(node):
            from .._registry import inline  # which most models never need

            return self._conform(inline(node.target, *arguments), out, name_of(node))
        op: Any = node.target
        positional = [each for each in op._schema.arguments if not each.kwarg_only]
        omitted = [keywords.pop(p.name, p.default_value) for p in positional[len(arguments) :]]
        if op is aten.as_strided.default:
            arguments = [self._memory(node.all_input_nodes[0]), *arguments[1:]]
        options = {name: value for name, value in keywords.items() if name not in _IMPLIED}
        value = RULES[op](out, *arguments, *omitted, **options)
        return self._conform(value, out, name_of(node))

    def _memory(self, node: Node) -> Any:
        """The storage of a tensor that is all of it, as a vector."""
        tensor, order = example(node), memory_order(example(node))
        expected = 1
        for axis in reversed(order):
            size, stride = expression(tensor.shape[axis]), expression(tensor.stride(axis))
            if size != 1 and stride != expected:
                raise UnsupportedError("of a tensor with gaps")
            expected *= size
        if expression(tensor.untyped_storage().nbytes()) != expected * tensor.itemsize:
            raise UnsupportedError("of a part of a tensor")
        return el.reshape(el.permute_dims(self.values[node], order), -1)

    def _result(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return Result(self.symbols.shape(value), _dtype(value))
        return value and [self._result(each) for each in value]

    def _conform(self, value: Any, out: Any, name: str) -> Any:
        """A value with the type that PyTorch has inferred, and its spelling of each size."""
        if not isinstance(out, Result):
            return out and [self._conform(*pair, name) for pair in zip(value, out, strict=True)]
        if not sizes.is_same_shape(value.shape, out.shape):
            for axis, pair in enumerate(zip(value.shape, out.shape, strict=True)):
                sizes.require_same(*pair, f"axis {axis} of {name} is {{}}, but must be {{}}")
            value = Traced(value._value, value._dtype, out.shape)
        return (
            value if value._dtype == out.dtype and not value._weak else loops.cast(value, out.dtype)
        )
