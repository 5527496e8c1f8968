"""Row sums of every length, across the groups, blocks and tasks that rows are summed in."""

import platform

import numpy as np
import pytest
import scipy.sparse
from arrays import guarded

import einloom as el


def matrix(lengths, values):
    rng = np.random.default_rng(0)
    positions = np.concatenate([[0], np.cumsum(lengths)])
    columns = np.concatenate([np.arange(n) + rng.integers(3001 - n) for n in lengths])
    return scipy.sparse.csr_array((values(positions[-1]), columns, positions), (len(lengths), 3000))


def mixed_lengths():
    lengths = np.random.default_rng(1).integers(0, 9, 20_000)
    lengths[[0, 1, 2, -1]] = [0, 512, 0, 0]
    lengths[[700, 701, 9000]] = [3000, 1, 1500]
    lengths[5000:6000] = 0
    return lengths


def long_lengths():
    lengths = np.random.default_rng(1).integers(0, 90, 3003)
    lengths[[0, 8, 701]] = [0, 3000, 5]
    lengths[-20:] = [0] * 19 + [1]
    return lengths


@pytest.fixture(params=["x86-64-v3", "x86-64-v4-amd"])
def masked_or_scanned(request, configure):
    configure(tiles=request.param)


@pytest.mark.usefixtures("masked_or_scanned")
@pytest.mark.parametrize("dtype", ["float32", "int64"])
@pytest.mark.parametrize(
    "lengths",
    [
        mixed_lengths(),
        np.maximum(mixed_lengths()[1:], 1),
        long_lengths(),
        np.full(50, 41),
        np.ones(5000, int),
        [0] * 40,
        [0, 0, 0],
        [0, 3, 0],
    ],
    ids=len,
)
def test_sums_and_maxima_of_rows(lengths, dtype):
    rng = np.random.default_rng(2)
    a = matrix(lengths, lambda n: rng.integers(-9, 10, n).astype(dtype))
    x = rng.integers(-3, 4, 3000).astype(dtype)
    np.testing.assert_array_equal(el.matmul(a, x), a @ x)
    np.testing.assert_array_equal(el.max(a, axis=1), a.max(axis=1).toarray().ravel())


@pytest.mark.usefixtures("masked_or_scanned")
@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_terms_that_are_read_early_lie_inside_the_matrix(dtype, at_end):
    multiply = el.jit(lambda a, x: a @ x)
    for columns in (), (16,):
        x = guarded(np.ones((3000, *columns), dtype), at_end)
        for length in 1, 3, 13, 41:
            for last in 0, 1, 15, 16, 31, 33, 47, 48, 49:
                for empty in 0, 15, 48:
                    a = matrix([length] * (95 - empty) + [last] + [0] * empty, np.arange)
                    a.data = guarded(a.data.astype(dtype), at_end)
                    a.indices = guarded(a.indices.astype(np.int32), at_end)
                    a.indptr = guarded(a.indptr.astype(np.int32), at_end)
                    np.testing.assert_array_equal(multiply(a, x), a @ x)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="runs code for x86-64")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_scans_run_without_their_instructions(configure, dtype):
    configure(tiles="x86-64-v4-amd")
    a = matrix(mixed_lengths(), lambda n: (np.arange(n) % 7).astype(dtype))
    stored, x = el.sparse.asarray(a), (np.arange(3000) % 5).astype(dtype)

    @el.jit
    def main(a, x):
        return a @ x

    multiply = el.compile(main.lower(stored, x), targets=["x86-64"])["main"]
    np.testing.assert_array_equal(multiply(stored, x), a @ x)


@pytest.mark.parametrize("lengths", [mixed_lengths(), np.full(50, 41)], ids=len)
def test_a_dynamic_width_of_one_chunk_or_of_several(lengths):
    rng = np.random.default_rng(2)
    a = matrix(lengths, lambda n: rng.integers(-9, 10, n).astype(np.float32))

    @el.jit
    def main(a, x):
        return a @ x

    specs = el.Spec(("m", "k"), "float32", "csr"), el.Spec(("k", "n"), "float32")
    multiply = el.compile(main.lower(*specs))["main"]
    # The widest are large enough to be prefetched, from a cache and from memory.
    for columns in 0, 1, 4, 8, 9, 16, 24, 32, 47, 48, 63, 64, 65, 128, 256, 400, 1100:
        x = rng.integers(-3, 4, (3000, columns)).astype(np.float32)
        np.testing.assert_array_equal(multiply(el.sparse.asarray(a), x), a @ x)


@pytest.mark.usefixtures("masked_or_scanned")
@pytest.mark.parametrize(
    ("columns", "dtype", "index"),
    [
        (3, "float32", "int64"),
        (16, "float32", "int32"),
        (20, "float64", "int32"),
        (8, "int32", "int32"),
    ],
)
def test_long_rows_times_a_narrow_matrix(columns, dtype, index):
    rng = np.random.default_rng(2)
    a = matrix(long_lengths(), lambda n: rng.integers(-9, 10, n).astype(dtype))
    a.indices, a.indptr = a.indices.astype(index), a.indptr.astype(index)
    x = rng.integers(-3, 4, (3000, columns)).astype(dtype)
    np.testing.assert_array_equal(el.matmul(a, x), a @ x)


@pytest.mark.parametrize("density", [0, 0.01, 0.5])
@pytest.mark.parametrize(
    ("spec", "shape"), [("ijk,jr,kr->ir", (40, 30, 20)), ("hijk,jr,kr->hr", (7, 6, 30, 20))]
)
def test_nodes_with_few_leaves_or_many(spec, shape, density):
    rng = np.random.default_rng(5)
    dense = np.float32(rng.integers(1, 10, shape) * (rng.random(shape) < density))
    dense[3] = 0
    factors = [rng.integers(-3, 4, (size, 19)).astype(np.float32) for size in shape[-2:]]
    tensor = el.sparse.from_coo(np.argwhere(dense), dense[dense != 0], shape, format="csf")
    np.testing.assert_array_equal(
        el.einsum(spec, tensor, *factors), np.einsum(spec, dense, *factors)
    )


@pytest.mark.usefixtures("masked_or_scanned")
@pytest.mark.parametrize("lengths", [mixed_lengths(), long_lengths()], ids=len)
def test_a_nan_stays_in_its_row_on_any_number_of_threads(lengths):
    rng = np.random.default_rng(3)
    a = matrix(lengths, lambda n: rng.standard_normal(n, np.float32))
    a.data[a.indptr[701]] = np.nan
    x, before, results = rng.standard_normal(3000, np.float32), el.get_num_threads(), []
    try:
        for threads in (1, 2, 7):
            el.set_num_threads(threads)
            results.append(el.matmul(a, x))
    finally:
        el.set_num_threads(before)
    assert np.flatnonzero(np.isnan(results[0])).tolist() == [701]
    assert len({y.tobytes() for y in results}) == 1


@pytest.mark.parametrize("columns", [13, 63, 64])
@pytest.mark.parametrize("format", ["csr", "coo", "dcsr"])
def test_a_transpose_times_a_matrix_that_is_scattered_or_gathered(format, columns):
    rng = np.random.default_rng(4)
    a = matrix(long_lengths(), lambda n: rng.integers(-9, 10, n).astype(np.float32))
    x = rng.integers(-3, 4, (a.shape[0], columns)).astype(np.float32)
    stored = el.sparse.asarray(a).convert(format)
    for scale in (1, 2):
        operand = stored.with_values(stored.values * scale)
        np.testing.assert_array_equal(el.einsum("ji,jk->ik", operand, x), scale * (a.T @ x))


@pytest.mark.parametrize("tiles", ["x86-64", "x86-64-v3", "x86-64-v4"])
def test_scattered_rows_of_any_width_take_each_term_once(configure, tiles):
    configure(tiles=tiles)
    rng = np.random.default_rng(4)
    a = matrix(np.full(50, 41), lambda n: rng.integers(1, 10, n).astype(np.float32))

    @el.jit
    def main(a, x):
        return el.einsum("ji,jk->ik", a, x)

    def compiled(width):
        specs = el.Spec(a.shape, "float32", "csr"), el.Spec((50, width), "float32")
        return el.compile(main.lower(*specs))["main"]

    dynamic = compiled("n")
    for width in [*range(35), 150]:
        x = rng.integers(1, 4, (50, width)).astype(np.float32)
        multiply = [dynamic, compiled(width)] if width in (3, 7, 13, 19, 31) else [dynamic]
        for each in multiply:
            np.testing.assert_array_equal(each(el.sparse.asarray(a), x), a.T @ x)


@pytest.mark.parametrize("depth", [0, 1, 5, 64])
def test_the_factor_of_a_sampled_product(depth):
    a = scipy.sparse.csr_array(np.float32([[0, 2, 0], [np.inf, 0, -3]]))
    p, q = np.ones((2, depth), "float32"), np.ones((3, depth), "float32")
    expected = a.data * depth if depth else np.zeros(3)
    for spec, operands in ("ij,ik,jk->ij", (a, p, q)), ("ik,ij,jk->ij", (p, a, q)):
        np.testing.assert_array_equal(el.einsum(spec, *operands, out_format="csr").values, expected)


@pytest.mark.parametrize(("width", "kernels"), [(4, 1), (64, 2)])
def test_wide_rows_are_transposed_afterwards(width, kernels):
    rng = np.random.default_rng(2)
    a = matrix(long_lengths(), lambda n: rng.integers(-9, 10, n).astype(np.float32))
    x = rng.integers(-3, 4, (3000, width)).astype(np.float32)
    turned = el.jit(lambda a, x: el.einsum("ij,jk->ki", a, x))
    np.testing.assert_array_equal(turned(a, x), (a @ x).T)
    assert turned.emit("kernels", a, x).count("loom.kernel") == kernels
