"""Trains a graph convolutional network with one kernel, in PyTorch and in JAX.

    python examples/gcn.py [GRAPH.mtx] [--framework torch|jax] [--steps N]

The kernel has no backward pass: each plugin derives one. Beside it, the same network is trained
with the framework's own sparse product, and the two losses are printed side by side. A graph
file has no features or labels, so they are generated in a way that makes neighbours alike.
"""

import argparse
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import einloom as el

FEATURES, HIDDEN, CLASSES = 64, 16, 4
LEARNING_RATE = 0.5


@el.jit
def graph_convolution(adjacency: Any, x: Any, weight: Any, bias: Any) -> Any:
    return el.einsum("ij,jk->ik", adjacency, x @ weight) + bias


class Problem(NamedTuple):
    adjacency: el.sparse.Tensor
    features: NDArray[np.float32]
    labels: NDArray[np.int64]
    parameters: list[NDArray[np.float32]]


def train_in_torch(problem: Problem, own: bool) -> Iterator[float]:
    import torch

    import einloom.torch

    convolve = einloom.torch.op(graph_convolution)
    matrix = problem.adjacency.to_torch()

    def layer(x: Any, weight: Any, bias: Any) -> Any:
        if own:
            return matrix @ (x @ weight) + bias
        return convolve(problem.adjacency, x, weight, bias)

    features, labels = torch.from_numpy(problem.features), torch.from_numpy(problem.labels)
    parameters = [torch.tensor(each, requires_grad=True) for each in problem.parameters]
    optimiser = torch.optim.SGD(parameters, LEARNING_RATE)
    while True:
        hidden = layer(features, *parameters[:2]).relu()
        loss: Any = torch.nn.functional.cross_entropy(layer(hidden, *parameters[2:]), labels)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        yield loss.item()


def train_in_jax(problem: Problem, own: bool) -> Iterator[float]:
    import jax

    import einloom.jax

    convolve = einloom.jax.op(graph_convolution)

    def layer(adjacency: Any, x: Any, weight: Any, bias: Any) -> Any:
        return adjacency @ (x @ weight) + bias if own else convolve(adjacency, x, weight, bias)

    def loss_of(parameters: Any, adjacency: Any, features: Any) -> Any:
        hidden = jax.nn.relu(layer(adjacency, features, *parameters[:2]))
        scores = jax.nn.log_softmax(layer(adjacency, hidden, *parameters[2:]))
        return -(scores * jax.nn.one_hot(problem.labels, CLASSES)).sum(1).mean()

    @jax.jit
    def step(parameters: Any, adjacency: Any, features: Any) -> Any:
        loss, gradients = jax.value_and_grad(loss_of)(parameters, adjacency, features)
        return loss, jax.tree.map(lambda p, g: p - LEARNING_RATE * g, parameters, gradients)

    adjacency = problem.adjacency.to_jax() if own else problem.adjacency
    parameters, features = jax.device_put((problem.parameters, problem.features))
    while True:
        loss, parameters = step(parameters, adjacency, features)
        yield float(loss)


def read_edges(path: Path) -> tuple[NDArray[Any], int]:
    graph = el.sparse.read(path)
    if len(graph.shape) != 2 or graph.shape[0] != graph.shape[1] or not graph.shape[0]:
        raise ValueError(f"{path} has the shape {graph.shape}, but a graph is a square matrix")
    return np.asarray(graph.to_coo()[0]), graph.shape[0]


def generate_edges(random: np.random.Generator, nodes: int = 2000) -> tuple[NDArray[Any], int]:
    """A ring on which each node is linked to a few that are near it."""
    sources = np.repeat(np.arange(nodes), 3)
    return np.stack([sources, (sources + random.integers(1, 20, len(sources))) % nodes], 1), nodes


def make_problem(edges: NDArray[Any], nodes: int, random: np.random.Generator) -> Problem:
    # Links go both ways, each node has one to itself, and the degrees scale them.
    loops = np.repeat(np.arange(nodes), 2).reshape(-1, 2)
    links = np.unique(np.concatenate([edges, edges[:, ::-1], loops]), axis=0)
    weights = np.bincount(links[:, 0])[links].prod(1) ** -0.5
    adjacency = el.sparse.from_coo(links, np.float32(weights), (nodes, nodes), format="csr")

    def normal(*shape: int, scale: float = 1) -> NDArray[np.float32]:
        return (scale * random.standard_normal(shape)).astype(np.float32)

    features = normal(nodes, FEATURES)
    scores = el.matmul(adjacency, el.matmul(adjacency, features @ normal(FEATURES, CLASSES)))
    parameters = [
        *(normal(FEATURES, HIDDEN, scale=math.sqrt(2 / FEATURES)), np.zeros(HIDDEN, np.float32)),
        *(normal(HIDDEN, CLASSES, scale=math.sqrt(2 / HIDDEN)), np.zeros(CLASSES, np.float32)),
    ]
    return Problem(adjacency, features, scores.argmax(1), parameters)


def main() -> None:
    trainers = {"torch": train_in_torch, "jax": train_in_jax}
    parser = argparse.ArgumentParser(description="Train a graph convolutional network.")
    parser.add_argument("graph", nargs="?", type=Path, help="a .mtx file; default: generate one")
    parser.add_argument("--framework", choices=trainers, help="default: both")
    parser.add_argument("--steps", type=int, default=50, help="default: %(default)s")
    arguments = parser.parse_args()

    random = np.random.default_rng(0)
    try:
        edges, nodes = read_edges(arguments.graph) if arguments.graph else generate_edges(random)
    except (OSError, ValueError, IndexError) as error:
        sys.exit(f"gcn: {error}")
    problem = make_problem(edges, nodes, random)
    print(f"{arguments.graph or 'A generated graph'}: {nodes} nodes, {problem.adjacency.nnz} links")

    for name in [arguments.framework] if arguments.framework else trainers:
        print(f"\nstep {'Einloom':>10} {name:>10}")
        with_kernel, with_own = (trainers[name](problem, own) for own in (False, True))
        for step in range(1, arguments.steps + 1):
            loss, expected = next(with_kernel), next(with_own)
            if step % 10 == 0 or step in (1, arguments.steps):
                print(f"{step:4} {loss:10.6f} {expected:10.6f}")
            if not math.isclose(loss, expected, rel_tol=1e-3, abs_tol=1e-5):
                sys.exit(f"gcn: at step {step} the loss is {loss}, but {name}'s is {expected}")


if __name__ == "__main__":
    main()
