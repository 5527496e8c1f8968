"""What functions of sparse operands give, and when they compile."""

import numpy as np
import pytest
import scipy.sparse
from arrays import assert_same, small
from samples import assert_sparse, entries, sparse, thinned

import einloom as el
from einloom import ir
from einloom.dialects import arith, func

X, Y = thinned((6, 12)), thinned((6, 12), rng=np.random.default_rng(1))
A, B = sparse(X, "csr"), sparse(Y, "coo")
D = small((6, 12))


def test_patterns_are_structural():
    assert entries(A - A) == entries(A) and not (A - A).values.any()
    assert entries(A + B) == sorted({*entries(A), *entries(B)})
    assert entries(B * A) == sorted({*entries(A)} & {*entries(B)})
    assert (A * D)._pattern is A._pattern


def test_patterns_are_structural_where_every_point_is_visited():
    a, row = sparse(np.float32([[1, 0, 0], [2, 0, 5]])), sparse(np.float32([[-1, 3, 0]]))
    assert entries(a + row) == [(0, 0), (0, 1), (1, 0), (1, 1), (1, 2)]

    @el.jit
    def differences(a):
        i, j = el.indices(2)
        y = el.zeros((3,), dtype=a.dtype, format="coo")
        y[j] += a[i, 2 - j] * el.astype(2 - 3 * i, a.dtype) * el.ones((2, 3), dtype=a.dtype)[i, j]
        return y

    assert entries(differences(a)) == [(0,), (2,)] and differences(a).values.tolist() == [-5, 0]
    gradient = el.grad(lambda a, row: el.sum(a * row))(a, row)
    assert gradient.values.tolist() == [-1, -1, 0]


def test_results_are_sparse_where_zeros_stay():
    assert_sparse(B + A, X + Y, "coo")
    assert_sparse(D[0] * A, X * D[0], "csr")
    assert_sparse(sparse(Y[0], "coo") + A, X + Y[0], "csr")
    assert_sparse(el.zeros_like(B), 0 * Y, "coo")
    assert_sparse(-A, -X, "csr")
    assert_sparse(el.astype(B, el.int8), Y.astype(np.int8), "coo")
    assert_same(A + D, X + D)
    assert_same(el.cos(0 * A), np.ones_like(X))
    assert_same(A @ B.T, X @ Y.T)


def test_numbers_keep_a_result_sparse_without_compiling_for_each(compiles):
    assert_sparse(A / 2.0, X / 2, "csr")
    before = compiles()
    assert_sparse(A / 4.0, X / 4, "csr")
    assert_sparse(sparse(0 * X) / 8.0, 0 * X, "csr")
    assert compiles() == before
    assert_sparse(el.maximum(A, 0), np.maximum(X, 0), "csr")
    assert_same(el.maximum(A, 1), np.maximum(X, 1))
    assert_sparse(el.where(D > 0, A, 0), np.where(D > 0, X, 0), "csr")
    assert (A * np.inf).nnz == A.nnz


def test_what_is_not_stored_annuls_nan():
    a, x = sparse(np.float32([[2, 0], [0, 0]])), np.float32([1, np.nan])
    assert (a @ x).tolist() == [2, 0]
    assert (a * x).to_dense().tolist() == [[2, 0], [0, 0]]


def test_cases_that_other_libraries_get_wrong():
    ones = el.sparse.from_coo(np.arange(600)[:, None], np.ones(600, "bfloat16"), (600,))
    assert el.sum(ones) == 600
    assert el.sparse.from_coo([[0]] * 600, ones.values, (1,)).values.tolist() == [600]
    assert el.square(el.sparse.from_coo([[0], [0]], [2, 5], (1,))).values.tolist() == [49]
    product = el.einsum("ij,jk", sparse([[7, 0]]), sparse([[0], [9]]), out_format="csr")
    assert product.to_scipy().indptr.tolist() == [0, 0]
    assert el.minimum(sparse([-3, 0, 5], "coo"), 0).to_dense().tolist() == [-3, 0, 0]


def test_reductions_see_the_zeros():
    def statistics(xp, a):
        return xp.sum(a, axis=1), xp.max(a, axis=1), xp.min(a, axis=0), xp.argmax(a, axis=1)

    x = -abs(X)
    x[2] = -1
    for ours, theirs in zip(el.jit(statistics)(el, sparse(x)), statistics(np, x), strict=True):
        assert_same(ours, theirs)
    np.testing.assert_allclose(el.mean(sparse(x), axis=1), x.mean(1), 1e-6)


def test_index_notation_with_sparse_targets():
    @el.jit
    def scores(a, b, p):
        i, j, k = el.indices(3)
        sampled = el.zeros(a.shape, dtype=a.dtype, format="dcsr")
        sampled[i, j] += a[i, j] * p[i, k] * p[j // 2, k]
        sampled[i, j] += b[i, j]
        flipped = el.zeros(a.shape[::-1], dtype=el.int32, format="csr")
        flipped[j, i] = el.maximum(a[i, j], b[i, j])
        plain = el.zeros(a.shape, dtype=a.dtype)
        plain[...] = a
        return sampled, flipped, plain

    sampled, flipped, plain = scores(A, B, D)
    assert_sparse(sampled, X * (D @ D.T).repeat(2, 1) + Y, "dcsr")
    assert entries(sampled) == entries(A + B)
    assert_sparse(flipped, np.maximum(X, Y).T.astype(np.int32), "csr")
    assert_same(plain, X)


def test_traced_arrays_have_the_methods_of_tensors():
    @el.jit
    def methods(a, d):
        assert a.format == "csr" and d.format is None
        scaled = a * d
        shifted = scaled.with_values(scaled.values + a.values + 1)
        return shifted, a.convert("csc"), a.T, a.to_dense(), d.convert("coo")

    shifted, converted, transposed, plain, thin = methods(A, D)
    assert_sparse(shifted, X * D + X + (X != 0), "csr")
    assert_sparse(converted, X, "csc")
    assert_sparse(transposed, X.T, "csc")
    assert_same(plain, X)
    assert_sparse(thin, D, "coo")


def test_broadcasts_and_positions():
    spread, row, column = el.jit(lambda a, d: (a[:, :, None] * d[0], a[2], a[:, -1]))(A, D)
    assert_sparse(spread, X[:, :, None] * D[0], ("dense", "compressed", "dense"))
    assert_same(row, X[2])
    assert_same(column, X[:, -1])


def assign_a_row(a):
    target = el.zeros_like(a)
    target[0] = 1


@pytest.mark.parametrize(
    ("function", "action"),
    [
        (lambda a: a[1:3], "sliced"),
        (el.flip, "sliced"),
        (lambda a: el.reshape(a, (-1,)), "reshaped"),
        (lambda a: el.concat([a, a]), "joined"),
        (lambda a: el.pad(a, 1), "padded"),
        (assign_a_row, "assigned to in part"),
    ],
)
def test_what_would_densify_is_refused(function, action):
    with pytest.raises(TypeError, match=rf"cannot be {action}.*\.to_dense\(\)"):
        el.jit(function)(A)


def test_bad_results():
    with pytest.raises(ValueError, match="out_format is 'csr', which is for 2 dimensions"):
        el.einsum("ij->i", A, out_format="csr")
    with pytest.raises(TypeError, match="out cannot receive a sparse result"):
        el.einsum("ij->ij", A, out_format="csr", out=D.copy())
    with pytest.raises(ValueError, match="index j is 12 in operand 0"):
        el.einsum("ij,j->i", A, D[:, 0])


def test_entries_never_cause_a_compilation(compiles):
    def run(x):
        a = sparse(x)
        assert_same(a @ D[0], x @ D[0])
        assert_sparse(el.einsum("ij,kj->ik", a, A, out_format="csr"), x @ X.T, "csr")

    run(X)
    before = compiles()
    for x in 0 * X, np.eye(6, 12, dtype=np.float32) * (np.arange(12) == 0), Y, 1 + 0 * X:
        run(x.astype(np.float32))
    assert compiles() == before


def test_captured_tensors_are_constants():
    captured = scipy.sparse.csr_array(X)
    function = el.jit(lambda x: (el.matmul(captured, x), B * el.sum(x)))
    for x in D[0], D.T:
        product, scaled = function(x)
        captured.data[:] = 0
        assert_same(product, X @ x)
        assert_sparse(scaled, Y * x.sum(), "coo")


def test_a_captured_tensor_may_store_nothing():
    empty = sparse(np.zeros((2, 3), "float32"))
    assert_same(el.jit(lambda x: empty @ x)(small((3,))), np.zeros(2, "float32"))


def test_lowering_with_a_spec():
    spec = el.Spec(("rows", 12), el.float32, format="csr")
    module = el.jit(el.matmul).lower(spec, el.Spec((12,), el.float32))
    assert "#sparse_tensor.encoding" in str(module)
    function = el.compile(module)["matmul"]
    for operand in A, sparse(X, "csr", 64), scipy.sparse.csr_array(X):
        assert_same(function(operand, D[0]), X @ D[0])
    with pytest.raises((TypeError, ValueError), match=r"coo.*csr|csr.*coo"):
        function(B, D[0])


def test_an_attribute_is_a_constant():
    with ir.Context(), ir.Location.unknown():
        attribute, module = ir.SparseElementsAttr.get(A), ir.Module.create()
        with ir.InsertionPoint(module.body):
            main = func.FuncOp("main", ([], [attribute.type]))
            with ir.InsertionPoint(main.add_entry_block()):
                func.ReturnOp([arith.ConstantOp(attribute.type, attribute).result])
    assert_same(el.compile(module)["main"](), X)


@pytest.mark.parametrize(
    ("spec", "steps"),
    [
        ("ij,ik,jk->ij", 1),
        ("ijl,jk,lk->ik", 1),
        ("ij,jk,kK->iK", 2),
        ("lij,ljk,kK->liK", 2),
        ("ij,ik,jk,jK->iK", 1),
    ],
)
def test_no_step_spans_a_sparse_operand(spec, steps):
    shapes = [[64 if i in "kK" else 1000 for i in x] for x in spec.split("->")[0].split(",")]
    operands = [el.Spec(shapes[0], "float32", "coo"), *(el.Spec(s, "float32") for s in shapes[1:])]
    text = str(el.jit(lambda *xs: el.einsum(spec, *xs)).lower(*operands))
    assert text.count("linalg.fill") == steps


def test_memory_follows_the_entries(run_python, tmp_path):
    """As a dense matrix, each of these would take 360 GB."""
    peak = run_python(f"""
        import numpy as np, einloom as el
        n, rng = 300_000, np.random.default_rng(0)
        coords, x = rng.integers(0, n, (2 * n, 2)), np.ones((n, 2), np.float32)
        el.sparse.write("{tmp_path}/a.mtx", el.sparse.from_coo(coords, x.ravel(), (n, n)))
        a = el.sparse.read("{tmp_path}/a.mtx", "csr", el.float32)
        assert (a @ x[:, 0]).sum() == 2 * n and (a + a.T).values.sum() == 4 * n
        assert el.einsum("ij,ik,jk->ij", a, x, x, out_format="csr").values.sum() == 4 * n
        square = el.einsum("ij,jk->ik", a, a, out_format="csr")
        assert square.values.sum() == (a @ (a @ x[:, 0])).sum()
        assert el.einsum("ij,jk,ki->", a, a, a) == el.sum(square * a.T)
        # getrusage would start from the peak of the parent.
        print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10)
    """)
    assert int(peak) < 800


@pytest.mark.parametrize("dtype", ["float32", "uint64"])
@pytest.mark.parametrize("permutation", [(0, 1), (1, 0)])
def test_a_named_transposition_has_the_format_of_its_output(dtype, permutation):
    dense = np.float32([[1, 0], [3, 4]])

    @el.jit
    def main(x):
        return el.linalg.transpose(x, outs=el.zeros((2, 2), dtype=dtype), permutation=permutation)

    result = main(el.sparse.asarray(scipy.sparse.csc_array(dense)))
    assert isinstance(result, np.ndarray)
    assert_same(result, dense.transpose(permutation).astype(dtype))
