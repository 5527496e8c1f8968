"""Ranks the nodes of a graph in a Matrix Market file, or of a generated one.

    python examples/pagerank.py [graph.mtx]

An entry at (i, j) is a link from node i to node j, whatever its value. Each step is one kernel.
"""

import argparse
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

import einloom as el

DAMPING = 0.85
TOLERANCE = 1e-10


@el.jit
def step(links: Any, degrees: Any, ranks: Any) -> tuple[Any, Any]:
    """The next ranks, and how far they moved. A node without links gives to every node."""
    followed = el.einsum("ij,i->j", links, ranks / el.maximum(degrees, 1))
    stranded = el.sum(el.where(degrees == 0, ranks, 0))
    updated = DAMPING * followed + (DAMPING * stranded + 1 - DAMPING) / ranks.shape[0]
    return updated, el.sum(abs(updated - ranks))


def pagerank(graph: el.sparse.Tensor) -> tuple[Any, int]:
    """The ranks, and the number of steps that they took."""
    links = graph.with_values(np.ones(graph.nnz, np.uint8))
    degrees = el.sum(links, axis=1, dtype=el.float64)
    ranks, change, steps = np.full(len(degrees), 1 / len(degrees)), 1.0, 0
    while change > TOLERANCE:
        ranks, change = step(links, degrees, ranks)
        steps += 1
    return ranks, steps


def generated(nodes: int = 100_000, links: int = 1_000_000) -> el.sparse.Tensor:
    rng = np.random.default_rng(0)
    ends = rng.integers(0, nodes, links), (nodes * rng.random(links) ** 3).astype(int)
    return el.sparse.from_coo(np.stack(ends, axis=1), np.ones(links), (nodes, nodes), "csc")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Rank the nodes of a graph.")
    parser.add_argument("graph", nargs="?", help="a .mtx file; default: a generated graph")
    path = parser.parse_args(argv).graph
    try:
        # By columns, since a node gathers from those that link to it.
        graph = el.sparse.read(path, format="csc") if path else generated()
    except (OSError, ValueError) as error:
        parser.error(str(error))
    if not 0 < graph.shape[0] == graph.shape[1]:
        parser.error(f"{path} has the shape {graph.shape}, but a graph is square and not empty")

    start = time.perf_counter()
    ranks, steps = pagerank(graph)
    seconds = time.perf_counter() - start
    print(f"{len(ranks)} nodes, {graph.nnz} links: {steps} steps in {seconds:.2f} s with compiling")
    print(f"{'node':>10}  rank")
    for node in np.argsort(-ranks)[:10]:
        print(f"{node + 1:>10}  {ranks[node]:.6f}")


if __name__ == "__main__":
    main()
