"""Random sparse calls against dense NumPy. EINLOOM_TEST_SEEDS sets how many of each kind run."""

import os

import numpy as np
import pytest
from arrays import COMPUTE, assert_same, small
from samples import DENSITIES, FORMATS, sparse, thinned

import einloom as el

SEEDS = int(os.environ.get("EINLOOM_TEST_SEEDS", 20))

# Capitals are the indices of a sparse operand or result.
SPECS = [
    *("IJ,j->i", "IJ,i->j", "i,IJ->j", "IJ,jk->ik", "IJ,ik->jk", "ki,IJ->kj", "IJ,kj->ik"),
    *("IJ,ik,jk->IJ", "IJ,JK->IK", "IJ,KJ->ik", "IJ,IJ->IJ", "IJ,JI->", "IJ->JI", "II->i"),
    *("IJK,k->IJ", "IJK,j->ik", "IJK,kl->ijl", "IJK,jl,kl->il", "IJK,il,jl->kl", "I,I->"),
]
TYPES = [name for name in COMPUTE if name != "bool"]

# Each is of a library and two arrays.
EXPRESSIONS = [
    lambda xp, a, b: a + b,
    lambda xp, a, b: a * b - 2 * a,
    lambda xp, a, b: xp.maximum(a, b) * xp.sum(b, axis=0),
    lambda xp, a, b: abs(a) + 1,
    lambda xp, a, b: xp.where(a > b, a, xp.square(b)),
    lambda xp, a, b: xp.sum((a - b) ** 2, axis=-1),
    lambda xp, a, b: xp.max(a, axis=-1) + xp.min(b, axis=-1),
    lambda xp, a, b: xp.max(a * b, axis=0),
    lambda xp, a, b: xp.tril(a + b),
    lambda xp, a, b: (a != b).T,
]


def pick(rng, options):
    return options[rng.integers(len(options))]


def sample(rng, shape, dtype):
    """A sparse tensor of any kind, and its dense equivalent."""
    x = thinned(shape, dtype, pick(rng, DENSITIES), rng)
    return sparse(x, pick(rng, FORMATS[len(shape)]), pick(rng, [32, 64])), x


def as_dense(result):
    return result.to_dense() if isinstance(result, el.sparse.Tensor) else result


@pytest.mark.parametrize("seed", range(2 * SEEDS))
def test_contractions(seed):
    rng, spec = np.random.default_rng(seed), SPECS[seed % len(SPECS)]
    terms, result = spec.split("->")
    sizes = {letter: pick(rng, [6, 12, 18, 42]) for letter in "ijk"} | {"l": rng.integers(1, 20)}
    operands, arrays = [], []
    for term in terms.split(","):
        shape, dtype = tuple(sizes[letter] for letter in term.lower()), pick(rng, TYPES)
        operand, array = (
            sample(rng, shape, dtype) if term.isupper() else [small(shape, dtype, rng)] * 2
        )
        operands.append(operand)
        arrays.append(array.astype(np.complex128))
    format = pick(rng, FORMATS[len(result)]) if result.isupper() else None
    is_complex = any("complex" in operand.dtype.name for operand in operands)
    dtype = "complex64" if is_complex else pick(rng, ["float32", "float64", "int32", "bfloat16"])
    actual = el.einsum(spec.lower(), *operands, out_dtype=dtype, out_format=format)
    assert getattr(actual, "format", None) == format
    expected = np.einsum(spec.lower(), *arrays, optimize=True)
    assert_same(as_dense(actual), (expected if is_complex else expected.real).astype(dtype))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_expressions(seed):
    rng, expression = np.random.default_rng(seed), EXPRESSIONS[seed % len(EXPRESSIONS)]
    shape = pick(rng, [(12, 18), (30, 6), (4, 5, 6)])
    dtype = pick(rng, ["float32", "float64", "int64", "float16"])
    (a, x), (b, y) = sample(rng, shape, dtype), sample(rng, shape, dtype)
    actual = el.jit(expression)(el, a, pick(rng, [b, b, y]))
    assert_same(as_dense(actual), expression(np, x, y))


@pytest.mark.parametrize("seed", range(SEEDS // 2))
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
