"""Fits a sum of outer products to a tensor in a FROSTT file, or to a generated one.

    python examples/cp_decomposition.py [data.tns] [--rank 16]

Alternating least squares solves for one factor at a time. Its cost lies in multiplying the tensor
by all the other factors (MTTKRP), which here is one einsum over the stored entries.
"""

import argparse
import string
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import einloom as el

MAX_SWEEPS = 25
LEAST_GAIN = 1e-5


def mttkrp(tensor: el.sparse.Tensor, factors: Sequence[Any], mode: int) -> Any:
    """For the first mode of three, that is "abc,bR,cR->aR"."""
    letters = string.ascii_lowercase[: tensor.ndim]
    others = [each for each in range(tensor.ndim) if each != mode]
    terms = ",".join(f"{letters[each]}R" for each in others)
    return el.einsum(f"{letters},{terms}->{letters[mode]}R", tensor, *(factors[m] for m in others))


def fits(tensor: el.sparse.Tensor, rank: int) -> Iterator[float]:
    """After each sweep: 1 less the error's share of the tensor's norm."""
    rng = np.random.default_rng(0)
    factors = [rng.random((size, rank)) for size in tensor.shape]
    squares = tensor.values @ tensor.values
    while True:
        for mode in range(tensor.ndim):
            gram = np.prod([x.T @ x for each, x in enumerate(factors) if each != mode], axis=0)
            product = mttkrp(tensor, factors, mode)
            factors[mode] = solved = product @ np.linalg.pinv(gram)
        # The error's norm follows from small matrices, so the model is never built.
        error = squares - 2 * np.sum(product * solved) + np.sum(gram * (solved.T @ solved))
        yield 1 - np.sqrt(max(error, 0) / squares)


def generated(rank: int, size: int = 2000, support: int = 20) -> el.sparse.Tensor:
    """A sum of `rank` outer products of sparse vectors."""
    rng = np.random.default_rng(1)
    coords, values = [], []
    for _ in range(rank):
        places = np.meshgrid(*rng.integers(0, size, (3, support)), indexing="ij")
        coords.append(np.stack(places, axis=-1).reshape(-1, 3))
        values.append(np.einsum("i,j,k", *rng.random((3, support))).ravel())
    return el.sparse.from_coo(np.concatenate(coords), np.concatenate(values), (size,) * 3, "csf")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Decompose a sparse tensor.")
    parser.add_argument("tensor", nargs="?", help="a .tns file; default: a generated tensor")
    parser.add_argument("--rank", type=int, default=16, help="default: %(default)s")
    arguments = parser.parse_args(argv)
    path, rank = arguments.tensor, arguments.rank
    if rank < 1:
        parser.error(f"--rank is {rank}, but must be 1 or more")
    try:
        tensor = el.sparse.read(path, "csf", el.float64) if path else generated(rank)
    except (OSError, ValueError, TypeError) as error:
        parser.error(str(error))
    if tensor.ndim < 2 or not tensor.values.any():
        parser.error(f"{path} needs two or more dimensions and an entry that is not zero")

    print(tensor)
    before = -np.inf
    for sweep, fit in zip(range(1, MAX_SWEEPS + 1), fits(tensor, rank), strict=False):
        print(f"sweep {sweep:>2}: fit {fit:.5f}")
        if fit - before < LEAST_GAIN:
            break
        before = fit


if __name__ == "__main__":
    main()
