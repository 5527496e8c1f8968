"""What the tests of whole models share."""

import torch
from torch.utils import _pytree as pytree

import einloom as el
import einloom.torch


class Function(torch.nn.Module):
    """A module that calls `function(*parts, *arguments)`."""

    def __init__(self, function, *parts):
        super().__init__()
        self.function, self.parts = function, torch.nn.ModuleList(parts)

    def forward(self, *arguments):
        return self.function(*self.parts, *arguments)


def compiled(function, **settings):
    """With nothing left to PyTorch."""
    torch.compiler.reset()
    options = {"fallback": False}
    return torch.compile(function, backend="einloom", fullgraph=True, options=options, **settings)


def lowered(model, arguments, sizes=None, weights=None):
    """`sizes` has the dynamic ones of each argument."""
    if sizes is not None and isinstance(model, Function):
        sizes = (tuple(sizes),)
    program = torch.export.export(model, tuple(arguments), dynamic_shapes=sizes)
    return el.compile(einloom.torch.lower(program, weights=weights))["main"]


def assert_agrees(actual, expected, tolerance=1e-4):
    """Within a share of each result's largest value."""
    for got, wanted in zip(pytree.tree_leaves(actual), pytree.tree_leaves(expected), strict=True):
        bound = tolerance * float(wanted.detach().abs().max())
        torch.testing.assert_close(got, wanted, rtol=0, atol=bound)
