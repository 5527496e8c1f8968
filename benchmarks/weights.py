"""Gives peers their weights as constants, which they may then pack ahead of time."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from benchmarks import frameworks
from benchmarks.product import Array
from benchmarks.row import Call


def torch_call(
    function: Callable[..., Any], x: Array, weights: Sequence[Any], compiled: bool = False
) -> Call:
    """`function(x, *weights)`. Only a module's parameters are frozen by `torch.compile`."""
    import torch
    from torch._inductor import config

    class Model(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.weights = torch.nn.ParameterList(tensors)

        def forward(self, x: Any) -> Any:
            return function(x, *self.weights)

    tensors = [torch.as_tensor(each) for each in weights]
    if not compiled:
        return frameworks.torch_call(lambda x: function(x, *tensors), x)
    config.freezing = True
    return frameworks.torch_call(Model().eval(), x, compiled=True)


def onnx_nodes(**weights: Any) -> list[Any]:
    from onnx import helper, numpy_helper

    return [
        helper.make_node("Constant", [], [name], value=numpy_helper.from_array(np.asarray(each)))
        for name, each in weights.items()
    ]
