"""Random sparse problems in float32. Every contestant has the matrix in the same format."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import Any

import numpy as np
import scipy.sparse

import einloom as el
from benchmarks import frameworks, matrices
from benchmarks.groups import sparse as group
from benchmarks.product import f32, f64
from benchmarks.row import Contest, Row
from benchmarks.sweep import draw
from benchmarks.sweep.draw import MOST_ELEMENTS, TOLERANCES

BLOCK = 4
# A matrix of the dense problems' sizes would hardly be worth storing sparsely.
SCALE = 4 * BLOCK
MOST_ENTRIES = 1 << 19
# Peers need some 20 ms for either: products with a dense operand's elements, or of two entries.
MOST_DENSE_PRODUCTS = 1 << 25
MOST_SPARSE_PRODUCTS = 1 << 20


@dataclass(frozen=True)
class Matrix:
    rows: int
    columns: int
    per_row: int  # on average, before duplicates merge
    structure: str
    format: str = "csr"

    def __str__(self) -> str:
        shape = f"{self.rows}x{self.columns}"
        return f"{self.format}[{shape} {self.structure}, {self.per_row} a row]"

    def scipy(self) -> Any:
        generator = np.random.default_rng(0)
        block = BLOCK if self.structure == "blocks" else 1
        rows, columns = self.rows // block, self.columns // block
        count = max(1, rows * self.per_row // block)
        i, j = generator.integers(rows, size=count), generator.integers(columns, size=count)
        if self.structure == "skewed":
            i = matrices.skewed_indices(rows, count, generator)
        if self.structure == "banded":
            i, offset = np.divmod(np.arange(count), self.per_row)
            j = (i * columns // rows + offset) % columns
        pattern = scipy.sparse.coo_array((np.ones(count), (i, j)), (rows, columns))
        matrix = matrices.weighted(scipy.sparse.kron(pattern, np.ones((block, block)), "coo"))
        return (
            matrix.tobsr((BLOCK, BLOCK)) if self.format == "bsr" else matrix.asformat(self.format)
        )

    def torch(self, matrix: Any) -> Any:
        import torch

        layout = getattr(torch, f"sparse_{self.format}")
        blocks = (BLOCK, BLOCK) if self.format == "bsr" else None
        return matrices.to_torch(matrix.tocsr()).to_sparse(layout=layout, blocksize=blocks)


def _matrix(random: Random, fits: Callable[[Matrix], bool], square: bool = False) -> Matrix:
    structure = random.choice(["uniform", "skewed", "banded", "blocks"])
    while True:
        rows = SCALE * draw.size(random)
        columns = rows if square or random.random() < 0.5 else SCALE * draw.size(random)
        matrix = Matrix(rows, columns, draw.size(random, 256), structure)
        if rows * matrix.per_row <= MOST_ENTRIES and matrix.per_row <= columns / 4 and fits(matrix):
            return matrix


def _beside_dense(random: Random, width: int) -> Matrix:
    def fits(a: Matrix) -> bool:
        elements, products = max(a.rows, a.columns) * width, a.rows * a.per_row * width
        return elements <= MOST_ELEMENTS and products <= MOST_DENSE_PRODUCTS

    return _matrix(random, fits)


# Each einsum, and how the peers write it.
PRODUCTS: dict[str, Callable[[Any, Any], Any]] = {
    "ij,j->i": operator.matmul,
    "ij,i->j": lambda a, x: x @ a,
    "ij,jk->ik": operator.matmul,
    "ij,ki->kj": lambda a, x: x @ a,
}


def _product(random: Random) -> Row:
    spec = random.choices(list(PRODUCTS), [3, 1, 6, 2])[0]
    axes = spec.partition("->")[0].split(",")
    width = draw.size(random, 512) if "k" in spec else 1
    matrix = _beside_dense(random, width)
    formats = ["csr", "csr", "csr", "csc", "coo", *["bsr"] * 5 * (matrix.structure == "blocks")]
    matrix = replace(matrix, format=random.choice(formats))
    extents = {"i": matrix.rows, "j": matrix.columns, "k": width}
    operand = draw.operand(random, [extents[name] for name in axes[1]])
    dynamic = draw.is_dynamic(random)

    def contest() -> Contest:
        a, x, multiply = matrix.scipy(), operand.array(0), PRODUCTS[spec]
        return Contest(
            draw.compiled(partial(el.einsum, spec), [el.sparse.asarray(a), x], axes, dynamic),
            {
                "SciPy": lambda: partial(multiply, a, x),
                "PyTorch": lambda: frameworks.torch_call(partial(multiply, matrix.torch(a)), x),
            },
            lambda: multiply(a.astype(f64), x),
            TOLERANCES[f32],
        )

    return Row(draw.named(f"{spec} of {matrix}, {operand}", dynamic), contest)


def _like(contest: Contest, axes: list[str], dynamic: bool) -> Contest:
    """A contest of the sparse group, with a function of its own."""
    call: Any = contest.einloom
    leading = call.args[: -len(axes)]
    function = partial(call.func, *leading, **call.keywords)
    return replace(contest, einloom=draw.compiled(function, call.args[-len(axes) :], axes, dynamic))


def _sparse_result(random: Random) -> Row:
    kind, dynamic = random.choice(["SDDMM", "sum", "product"]), draw.is_dynamic(random)
    if kind == "SDDMM":
        width = draw.size(random, 512)
        matrix = _beside_dense(random, width)
        name, axes = f"SDDMM of {matrix}, width {width}", ["ij", "ik", "jk"]
        contest = partial(group.sddmm, matrix.scipy, width)
    elif kind == "sum":
        matrix = _matrix(random, lambda _: True)
        name, axes = f"{matrix} + its rows rolled", ["ij", "ij"]
        contest = partial(group.sparse_sum, matrix.scipy)
    else:
        matrix = _matrix(random, lambda a: a.rows * a.per_row**2 <= MOST_SPARSE_PRODUCTS, True)
        name, axes = f"{matrix} @ its rows rolled", ["ij", "jk"]
        contest = partial(group.sparse_product, matrix.scipy)
    return Row(draw.named(name, dynamic), lambda: _like(contest(), axes, dynamic))


def sparse(random: Random) -> Row:
    return _product(random) if random.random() < 0.7 else _sparse_result(random)
