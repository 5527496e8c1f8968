"""A kernel of each kind, beside the same function in PyTorch's own operators.

Each takes a batch of rows and a parameter, both differentiable, and has a second derivative.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

import einloom as el
import einloom.torch


def normal(*shape, dtype=torch.float64, seed=0):
    generator = torch.Generator().manual_seed(seed + sum(shape))
    return torch.randn(shape, dtype=dtype, generator=generator)


@einloom.torch.op
@el.jit
def dense(x, w):
    return el.tanh(x @ w)


@einloom.torch.op
@el.jit
def mixed(x, codes, scale):
    return el.sin(el.einsum("mk,nk->mn", x, codes, out_dtype=el.float64) * scale)


@einloom.torch.op
@el.jit
def notation(x, w, order):
    """A gather, an affine subscript, a sum and a maximum."""
    b, o, k, c = el.indices(4)
    shuffled = el.zeros(x.shape, dtype=x.dtype)
    shuffled[b, o] = x[b, order[o]]
    y = el.zeros((x.shape[0], x.shape[1] - w.shape[1] + 1, w.shape[0]), dtype=x.dtype)
    y[b, o, c] += shuffled[b, o + k] * w[c, k]
    peak = el.full((x.shape[0], w.shape[0]), -np.inf, dtype=x.dtype)
    peak[b, c] = el.maximum(peak[b, c], y[b, o, c] * y[b, o, c])
    return peak


@einloom.torch.op
@el.jit
def sparse(x, a):
    return el.tanh(el.einsum("ij,bj->bi", a, x))


CODES = torch.arange(-7, 8, dtype=torch.int8).reshape(3, 5)
ORDER = torch.tensor([3, 0, 4, 4, 1])
ENTRIES = torch.tensor([[0, 1], [0, 4], [2, 0], [2, 1], [2, 3], [3, 2]])
MATRIX = el.sparse.from_coo(ENTRIES, normal(6), (4, 5), format="csr")


def densify(values):
    return values.new_zeros(MATRIX.shape).index_put(tuple(ENTRIES.T), values)


class Case(NamedTuple):
    op: Callable
    operands: Callable  # of x and the parameter
    reference: Callable
    x: torch.Tensor
    parameter: torch.Tensor

    def function(self, x, parameter):
        return self.op(*self.operands(x, parameter))

    def inputs(self, requires_grad=False):
        return tuple(t.clone().requires_grad_(requires_grad) for t in (self.x, self.parameter))


CASES = {
    "dense": Case(
        dense, lambda x, w: (x, w), lambda x, w: (x @ w).tanh(), normal(6, 5), normal(5, 3)
    ),
    "mixed": Case(
        mixed,
        lambda x, scale: (x, CODES, scale),
        lambda x, scale: (x.double() @ CODES.double().T * scale).sin(),
        normal(6, 5, dtype=torch.float32),
        normal(3) / 8,
    ),
    "notation": Case(
        notation,
        lambda x, w: (x, w, ORDER),
        lambda x, w: (torch.conv1d(x[:, None, ORDER], w[:, None]) ** 2).amax(2),
        normal(6, 5),
        normal(3, 2),
    ),
    "sparse": Case(
        sparse,
        lambda x, values: (x, MATRIX.with_values(values)),
        lambda x, values: (x @ densify(values).T).tanh(),
        normal(6, 5),
        MATRIX.values,
    ),
}


def gradients(function, *inputs):
    """The result, and the gradients of a loss that weighs each of its elements differently."""
    inputs = [x.detach().clone().requires_grad_() for x in inputs]
    result = function(*inputs)
    return result, *torch.autograd.grad(result, inputs, normal(*result.shape).to(result.dtype))
