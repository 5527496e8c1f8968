"""One training step of a two-layer graph convolutional network, with pubmed's sizes.

A step is the loss, its gradients and new weights. It gives the first layer's gradient, which
depends on all the rest, and keeps the old weights, so that every step does the same work.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.io
import scipy.sparse
import scipy.special

import einloom as el
from benchmarks import THREADS, frameworks
from benchmarks.product import Array, f32
from benchmarks.row import Call, Contest

PUBMED = Path(__file__).resolve().parents[2] / "shared/data/real/pubmed.mtx"
GRAPH = "pubmed" if PUBMED.exists() else "generated"

NODES, EDGES, FEATURES, HIDDEN, CLASSES = 19_717, 44_324, 500, 16, 3
LEARNING_RATE = 0.1

# Of features, weight and bias.
Layer = Callable[[Any, Any, Any], Any]


class Problem(NamedTuple):
    adjacency: Any  # SciPy's CSR, normalised by the degrees
    features: Array
    labels: Array
    parameters: list[Array]


@el.jit
def graph_convolution(adjacency: Any, x: Any, weight: Any, bias: Any) -> Any:
    return el.einsum("ij,jk->ik", adjacency, x @ weight) + bias


def make_problem() -> Problem:
    random = np.random.default_rng(0)
    if PUBMED.exists():
        links = scipy.io.mmread(PUBMED)
    else:
        ends = (NODES * random.random((2, EDGES)) ** 2).astype(np.int32)
        links = scipy.sparse.coo_array((np.ones(EDGES), tuple(ends)), (NODES, NODES))
    links = scipy.sparse.csr_array(links + links.T + scipy.sparse.eye_array(NODES) != 0)
    scale = scipy.sparse.diags_array(links.sum(1) ** -0.5)
    adjacency = (scale @ links @ scale).astype(f32).sorted_indices()

    def normal(*shape: int) -> Array:
        return frameworks.aligned(random.standard_normal(shape, np.float32))

    parameters = [normal(FEATURES, HIDDEN) / 16, normal(HIDDEN), normal(HIDDEN, CLASSES) / 4]
    labels = random.integers(CLASSES, size=NODES)
    return Problem(adjacency, normal(NODES, FEATURES), labels, [*parameters, normal(CLASSES)])


def expected_gradient(problem: Problem) -> Array:
    adjacency, features = problem.adjacency.astype(np.float64), np.float64(problem.features)
    w1, b1, w2, b2 = problem.parameters
    hidden = np.maximum(adjacency @ (features @ w1) + b1, 0)
    error = scipy.special.softmax(adjacency @ (hidden @ w2) + b2, axis=1)
    error[np.arange(NODES), problem.labels] -= 1
    back = (adjacency.T @ error) @ w2.T * (hidden > 0) / NODES
    return np.asarray(features.T @ (adjacency.T @ back))


def torch_step(problem: Problem, layer: Layer, compiled: bool = False) -> Call:
    import torch

    torch.set_num_threads(THREADS)
    features, labels = torch.from_numpy(problem.features), torch.from_numpy(problem.labels)
    parameters = [torch.tensor(each, requires_grad=True) for each in problem.parameters]

    def loss(w1: Any, b1: Any, w2: Any, b2: Any) -> Any:
        scores = layer(layer(features, w1, b1).relu(), w2, b2)
        return torch.nn.functional.cross_entropy(scores, labels)

    loss_of = torch.compile(loss, fullgraph=True, dynamic=False) if compiled else loss

    def step() -> Any:
        gradients = torch.autograd.grad(loss_of(*parameters), parameters)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.detach().add(gradient, alpha=-LEARNING_RATE)
        return gradients[0]

    return step


def jax_step(problem: Problem, layer: Callable[..., Any], adjacency: Any) -> Call:
    import jax

    def loss(parameters: Any, adjacency: Any, features: Any, labels: Any) -> Any:
        hidden = jax.nn.relu(layer(adjacency, features, *parameters[:2]))
        scores = jax.nn.log_softmax(layer(adjacency, hidden, *parameters[2:]))
        return -(scores * jax.nn.one_hot(labels, CLASSES)).sum(1).mean()

    @jax.jit
    def step(parameters: Any, *data: Any) -> Any:
        gradients = jax.grad(loss)(parameters, *data)
        return gradients[0], jax.tree.map(lambda p, g: p - LEARNING_RATE * g, parameters, gradients)

    inputs = jax.device_put((problem.parameters, adjacency, problem.features, problem.labels))
    return lambda: step(*inputs)[0].block_until_ready()


def einloom_in_torch(problem: Problem) -> Call:
    import torch

    import einloom.torch

    adjacency = el.sparse.asarray(problem.adjacency)
    adjacency = adjacency.with_values(torch.from_numpy(adjacency.values))
    return torch_step(problem, partial(einloom.torch.op(graph_convolution), adjacency))


def einloom_in_jax(problem: Problem) -> Call:
    import einloom.jax

    return jax_step(
        problem, einloom.jax.op(graph_convolution), el.sparse.asarray(problem.adjacency)
    )


def torch_csr(problem: Problem) -> Call:
    adjacency = el.sparse.asarray(problem.adjacency).to_torch()
    return torch_step(problem, lambda x, w, b: adjacency @ (x @ w) + b)


def torch_scatter(problem: Problem) -> Call:
    """torch.compile takes no sparse tensor, so its users gather and scatter."""
    import torch

    entries = problem.adjacency.tocoo()
    rows, columns = (torch.tensor(each, dtype=torch.int64) for each in entries.coords)
    values = torch.from_numpy(entries.data)[:, None]

    def layer(x: Any, w: Any, b: Any) -> Any:
        product = x @ w
        return torch.zeros_like(product).index_add(0, rows, values * product[columns]) + b

    return torch_step(problem, layer, compiled=True)


def jax_sparse(problem: Problem, format: str) -> Call:
    adjacency = el.sparse.asarray(problem.adjacency).convert(format).to_jax()
    return jax_step(problem, lambda a, x, w, b: a @ (x @ w) + b, adjacency)


def contest(framework: str) -> Contest:
    problem = make_problem()
    peers = {
        "PyTorch CSR": partial(torch_csr, problem),
        "torch.compile": partial(torch_scatter, problem),
        "JAX BCOO": partial(jax_sparse, problem, "coo"),
        "JAX BCSR": partial(jax_sparse, problem, "csr"),
    }
    einloom = {"torch": einloom_in_torch, "jax": einloom_in_jax}[framework](problem)
    # Rounding decides a few of the ReLUs, and each of those moves a whole column.
    return Contest(einloom, peers, partial(expected_gradient, problem), 5e-3, bounded_memory=False)
