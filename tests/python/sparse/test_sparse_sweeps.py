"""Sparse operands of MLIR text in random encodings, and large ones on several threads."""

import numpy as np
import pytest
from arrays import assert_same, small
from samples import DENSITIES, sparse, thinned

import einloom as el


def pick(rng, options):
    return options[rng.integers(len(options))]


@pytest.mark.parametrize("seed", range(10))
def test_mlir_text(seed):
    rng = np.random.default_rng(seed)
    levels = {
        "csr": "i : dense, j : compressed",
        "csc": "j : dense, i : compressed",
        "dcsr": "i : compressed, j : compressed",
        "coo": "i : compressed(nonunique), j : singleton",
    }
    formats, bits = [pick(rng, list(levels)) for _ in range(2)], pick(rng, [0, 32, 64])
    a, b = (
        f"tensor<?x?xf32, #sparse_tensor.encoding<{{map = (i, j) -> ({levels[format]}), "
        f"posWidth = {bits}, crdWidth = {bits}}}>>"
        for format in formats
    )
    main = el.compile(f"""
        func.func @main(%a: {a}, %b: {b}, %x: tensor<?xf32>, %y: tensor<?xf32>)
            -> ({a}, tensor<?xf32>) {{
          %zero = arith.constant 0 : index
          %one = arith.constant 1 : index
          %m = tensor.dim %a, %zero : {a}
          %n = tensor.dim %a, %one : {a}
          %empty = tensor.empty(%m, %n) : {a}
          %sum = linalg.add ins(%a, %b : {a}, {b}) outs(%empty : {a}) -> {a}
          %z = linalg.matvec ins(%b, %x : {b}, tensor<?xf32>)
              outs(%y : tensor<?xf32>) -> tensor<?xf32>
          return %sum, %z : {a}, tensor<?xf32>
        }}""")["main"]
    for density in DENSITIES:
        shape = tuple(rng.integers(1, 40, 2).tolist())
        p, q = thinned(shape, rng=rng), thinned(shape, density=density, rng=rng)
        x, y = small(shape[1:]), small(shape[:1])
        total, z = main(sparse(p, formats[0], pick(rng, [32, 64])), sparse(q, formats[1]), x, y)
        assert total.format == formats[0]
        assert_same(total.to_dense(), p + q)
        assert_same(z, y + q @ x)


@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_bits_do_not_depend_on_threads(format, threads):
    rng, size = np.random.default_rng(0), 3000
    rows = np.minimum(rng.pareto(0.5, 100_000), size - 1).astype(int)
    coords = np.stack([rows, rng.integers(0, size, len(rows))], axis=1)
    a = el.sparse.from_coo(coords, rng.standard_normal(len(rows), np.float32), (size, size), format)
    x = rng.standard_normal((size, 24), np.float32)

    @el.jit
    def kernels(a, x):
        sampled = el.einsum("ij,ik,jk->ij", a, x, x, out_format=format)
        squared = el.einsum("ij,jk->ik", a, a, out_format="csr")
        return a @ x[:, 0], a @ x, el.sum(a), sampled.values, (a + a.T).values, squared.values

    runs = []
    for count in (1, 2, 7):
        threads(count)
        runs.append([result.tobytes() for result in kernels(a, x)])
    assert runs[0] == runs[1] == runs[2]
    np.testing.assert_allclose(kernels(a, x)[1], a.to_scipy() @ x, atol=1e-2)
