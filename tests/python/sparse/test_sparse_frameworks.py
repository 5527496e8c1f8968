"""The sparse objects of SciPy, PyTorch and JAX, as operands and as results of conversion."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse
import torch
from arrays import assert_same, small
from jax.experimental import sparse as jsparse
from samples import FORMATS, assert_sparse, sparse, thinned

import einloom as el
from einloom._sparse.making import as_operand

pytestmark = pytest.mark.filterwarnings("ignore:Sparse .* tensor support is in beta")

X, V = thinned((6, 12)), small((12,))
# PyTorch needs as many entries in each matrix of a batch.
BATCH = np.stack([X, -X[::-1]])
HYBRID = X[:, :, None] * np.float32([1, 2, 3])


def dense(x):
    return np.asarray(x.to_dense() if hasattr(x, "to_dense") else x.todense())


def torch_of(x, layout, **options):
    return torch.from_numpy(x).to_sparse(layout=getattr(torch, f"sparse_{layout}"), **options)


OBJECTS = {
    **{
        name: lambda name=name: getattr(scipy.sparse, name)(X)
        for layout in ("csr", "csc", "coo", "bsr", "dia", "lil", "dok")
        for name in (f"{layout}_array", f"{layout}_matrix")
    },
    "scipy blocks": lambda: scipy.sparse.bsr_array(X, blocksize=(3, 2)),
    "scipy flat blocks": lambda: scipy.sparse.bsr_array(X, blocksize=(1, 4)),
    "scipy csr vector": lambda: scipy.sparse.csr_array(X[0]),
    "scipy coo vector": lambda: scipy.sparse.coo_array(X[0]),
    "scipy coo tensor": lambda: scipy.sparse.coo_array(HYBRID),
    "scipy coo of rank 5": lambda: scipy.sparse.coo_array(X.reshape(2, 3, 2, 3, 2)),
    **{f"torch {name}": lambda name=name: torch_of(X, name) for name in ("coo", "csr", "csc")},
    "torch bsr": lambda: torch_of(X, "bsr", blocksize=(2, 3)),
    "torch bsc": lambda: torch_of(X, "bsc", blocksize=(2, 3)),
    "torch batched csr": lambda: torch_of(BATCH, "csr"),
    "torch batched bsc": lambda: torch_of(BATCH, "bsc", blocksize=(2, 2)),
    "torch hybrid csr": lambda: torch_of(HYBRID, "csr", dense_dim=1),
    "torch hybrid coo": lambda: torch.from_numpy(HYBRID).to_sparse(1),
    "BCOO": lambda: jsparse.BCOO.fromdense(X),
    "padded BCOO": lambda: jsparse.BCOO.fromdense(X, nse=60),
    "padded BCSR": lambda: jsparse.BCSR.fromdense(X, nse=60),
    "batched BCOO": lambda: jsparse.BCOO.fromdense(HYBRID, n_batch=1, n_dense=1),
    "batched BCSR": lambda: jsparse.BCSR.fromdense(BATCH, n_batch=1, nse=40),
    "jax COO": lambda: jsparse.COO.fromdense(X),
    "jax CSC": lambda: jsparse.CSC.fromdense(X),
}


@pytest.mark.parametrize("name", OBJECTS)
def test_every_class_and_layout(name):
    x = OBJECTS[name]()
    assert_same(el.sparse.asarray(x).to_dense(), dense(x))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("csr_matrix", np.ndarray),
        ("coo_array", np.ndarray),
        ("torch csr", torch.Tensor),
        ("torch coo", torch.Tensor),
        ("padded BCOO", jax.Array),
        ("padded BCSR", jax.Array),
    ],
)
def test_an_operand_counts_as_the_framework_of_its_values(name, kind):
    x = OBJECTS[name]()
    for operand in x, el.sparse.asarray(x):
        product, doubled = el.matmul(operand, V), el.add(operand, operand)
        assert isinstance(product, kind) and isinstance(doubled.values, kind)
        assert_same(product, X @ V)
        assert_same(doubled.to_dense(), 2 * X)


def test_two_frameworks_do_not_mix():
    with pytest.raises(TypeError, match="mix PyTorch and JAX"):
        el.matmul(torch_of(X, "csr"), jnp.asarray(V))


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("layout", ["csr", "coo"])
def test_canonical_objects_are_not_copied(layout, index):
    x = scipy.sparse.csr_array(X).asformat(layout)
    if layout == "csr":
        x.indptr, x.indices = theirs = x.indptr.astype(index), x.indices.astype(index)
    else:
        x.coords = theirs = tuple(array.astype(index) for array in x.coords)
    operand, tensor = as_operand(x, "x"), el.sparse.asarray(x)
    assert all(map(np.shares_memory, operand._pattern.arrays[-2:], theirs))
    assert not any(map(np.shares_memory, tensor._pattern.arrays[-2:], theirs))
    assert operand.values is x.data and tensor.values is x.data


@pytest.mark.parametrize("name", [name for name in OBJECTS if name.islower()])
def test_later_calls_agree_with_the_first(name):
    """From the second on, the extension takes the usual objects apart by itself."""
    x = OBJECTS[name]()
    for _ in range(2):
        result = el.negative(x)
        assert type(result.values) is (torch.Tensor if "torch" in name else np.ndarray)
        assert result.format == el.sparse.asarray(x).format
        assert_same(dense(result), -dense(x))


def test_a_result_does_not_depend_on_the_callers_indices():
    x = scipy.sparse.csr_array(X)
    el.matmul(x, V)
    results = el.multiply(x, 2), el.matrix_transpose(x)
    x.indices[:] = 2**30
    assert_sparse(results[0], 2 * X, "csr")
    assert_sparse(results[1], X.T, "csc")


def test_disorder_is_mended_in_a_copy():
    x = scipy.sparse.csr_array((np.float32([2, 1, 5]), [1, 0, 1], [0, 3, 3]), (2, 2))
    x.has_sorted_indices = x.has_canonical_format = True
    assert el.square(x).to_dense().tolist() == [[1, 49], [0, 0]]
    assert x.indices.tolist() == [1, 0, 1] and x.data.tolist() == [2, 1, 5]
    uncoalesced = torch.sparse_coo_tensor([[0, 0], [1, 1]], [2.0, 5.0], (2, 2))
    repeated = scipy.sparse.coo_array((x.data, ([0, 0, 0], x.indices)), (2, 2))
    for _ in range(2):
        assert el.square(uncoalesced).values.tolist() == [49]
        assert el.square(repeated).values.tolist() == [1, 49]
    assert repeated.col.tolist() == [1, 0, 1] and repeated.data.tolist() == [2, 1, 5]


def test_spare_room_is_ignored():
    x = scipy.sparse.csr_array(X)
    x.indices, x.data = np.append(x.indices, np.int32(99)), np.append(x.data, np.float32(99))
    assert_same(el.matmul(x, V), X @ V)


def test_each_call_checks_the_indices():
    x = scipy.sparse.csr_array(X)
    el.matmul(x, V)
    for column in (12, -1):
        x.indices[-1] = column
        with pytest.raises(IndexError, match=f"matmul: operand 0.*{column}"):
            el.matmul(x, V)
    x = scipy.sparse.coo_array(X)
    el.matmul(x, V)
    x.row[0] = 6
    with pytest.raises(IndexError, match=r"matmul: operand 0.*is 6"):
        el.matmul(x, V)
    x = torch_of(X, "csr")
    x.crow_indices()[2] = 0
    with pytest.raises(ValueError, match=r"operand 1.*position"):
        el.matmul(V[:6], x)


@pytest.mark.parametrize("x", [X[0], X, HYBRID], ids=["vector", "matrix", "tensor"])
def test_the_way_back(x):
    for format in FORMATS[x.ndim]:
        tensor = sparse(x, format)
        for exported in tensor.to_scipy(), tensor.to_torch(), tensor.to_jax():
            assert_same(dense(exported), x)
            assert_same(el.sparse.asarray(exported).to_dense(), x)


def test_exports_keep_the_format_and_share_no_indices():
    tensor = sparse(X)
    assert tensor.to_scipy().format == "csr" and isinstance(tensor.to_jax(), jsparse.BCSR)
    assert tensor.convert(el.sparse.bsr(2, 3)).to_torch().layout == torch.sparse_bsr
    tensor.to_scipy().indices[:] = tensor.to_torch().col_indices()[:] = 0
    assert_same(tensor.to_dense(), X)
    with pytest.raises(TypeError, match="SciPy has no sparse float16"):
        sparse(X.astype(np.float16)).to_scipy()


COORDS = np.array([[1, 1], [0, 1], [1, 1], [1, 0]])
WEIGHTS = np.float32([[1, 2], [3, 4]])


def test_torch_gradients_come_in_the_callers_order():
    def loss(values):
        tensor = el.sparse.from_coo(torch.from_numpy(COORDS), values, (2, 2)).convert("csc")
        return (tensor.values * torch.from_numpy(WEIGHTS[tuple(tensor.to_coo()[0].T)])).sum()

    values = torch.ones(4, requires_grad=True)
    assert torch.autograd.grad(loss(values), values)[0].tolist() == [4, 2, 4, 3]
    assert torch.func.grad(loss)(values).tolist() == [4, 2, 4, 3]


def test_jax_gradients_come_in_the_callers_order():
    indices = jnp.asarray([*COORDS, [2, 2]])

    def loss(values):
        tensor = el.sparse.asarray(jsparse.BCOO((values, indices), shape=(2, 2)))
        return tensor.values @ WEIGHTS[tuple(tensor.to_coo()[0].T)]

    assert jax.jit(jax.grad(loss))(jnp.ones(5)).tolist() == [4, 2, 4, 3, 0]
    with pytest.raises(TypeError, match="indices that JAX is tracing"):
        jax.jit(el.sparse.asarray)(jsparse.BCOO.fromdense(X))


def test_the_gradient_of_a_product_lies_on_the_pattern():
    a, b = sparse(np.diag(np.float32([1, 2]))), sparse(np.diag(np.float32([3, 5])))
    values = torch.tensor([1.0, 2.0], requires_grad=True)
    (a.with_values(values) @ b).sum().backward()
    assert values.grad.tolist() == [3, 5]
    assert jax.grad(lambda a: (a @ b).sum())(a).values.tolist() == [3, 5]
    assert jax.grad(lambda a: (a / 2.0).to_dense().sum())(a).values.tolist() == [0.5, 0.5]
