"""Sparse operands and results: PyTorch's own, and `einloom.sparse.Tensor` as a pytree."""

import io

import pytest
import torch
from torch.testing import assert_close
from torch_cases import ENTRIES, MATRIX, densify, gradients, normal, sparse

import einloom as el
from einloom._sparse.pattern import Pattern
from einloom.torch import op

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")

X, VALUES = normal(6, 5), MATRIX.values
OTHER = el.sparse.from_coo([[0, 1], [1, 1], [3, 4]], normal(3), (4, 5), format="csr")


def compiled(function):
    return torch.compile(function, fullgraph=True, backend="aot_eager")


def reference(x, values):
    return (x @ densify(values).T).tanh()


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
def test_the_gradient_of_a_native_tensor_is_sparse(layout):
    a = densify(VALUES).to_sparse(layout=layout).requires_grad_()
    sparse(X, a).backward(normal(6, 4))
    assert a.grad.layout == layout
    assert_close(a.grad.to_dense(), densify(gradients(reference, X, VALUES)[2]))


@pytest.mark.parametrize(
    "make",
    [
        lambda entries, values: torch.sparse_coo_tensor(entries.T, values, (4, 5)),
        lambda entries, values: el.sparse.from_coo(entries, values, (4, 5), format="csc"),
    ],
    ids=["torch", "einloom"],
)
def test_gradients_come_in_the_order_of_the_callers_values(make):
    entries, values = ENTRIES[[4, 0, 5, 0, 2]], normal(5)

    def dense(x, values):
        return (x @ x.new_zeros(4, 5).index_put(tuple(entries.T), values, accumulate=True).T).tanh()

    found = gradients(lambda x, values: sparse(x, make(entries, values)), X, values)
    assert_close(found, gradients(dense, X, values))


def test_a_native_tensor_beside_one_that_torch_func_tracks():
    a = densify(VALUES).to_sparse_csr()
    expected = torch.func.grad(lambda x: reference(x, VALUES).sum())(X)
    assert_close(torch.func.grad(lambda x: sparse(x, a).sum())(X), expected)


def test_grad_by_a_whole_tensor():
    gradient = torch.func.grad(lambda a: sparse(X, a).sum())(MATRIX)
    assert gradient.format == "csr"
    assert_close(gradient.values, torch.func.grad(lambda v: reference(X, v).sum())(VALUES))


@pytest.mark.parametrize("mode", [lambda f: f, compiled], ids=["eager", "compiled"])
def test_a_result_with_an_operands_pattern(mode):
    sample = op(lambda p, a: el.einsum("ij,ik,jk->ij", a, p[:4], p[1:], out_format="csr"))
    function = mode(lambda p, values: sample(p, MATRIX.with_values(values)))
    assert function(X, VALUES)._pattern is MATRIX._pattern
    assert_close(
        gradients(lambda *inputs: function(*inputs).values, X, VALUES),
        gradients(lambda p, values: (p[:4] @ p[1:].T)[tuple(ENTRIES.T)] * values, X, VALUES),
    )


def test_a_result_with_a_new_pattern_is_for_eager_calls():
    def function(values):
        return (el.add(MATRIX.with_values(values), OTHER).values ** 2).sum()

    expected = torch.func.grad(lambda v: ((densify(v) + OTHER.to_dense()) ** 2).sum())(VALUES)
    assert_close(torch.func.grad(function)(VALUES), expected)
    values = VALUES.clone().requires_grad_()
    assert_close(torch.autograd.grad(function(values), values), (expected,))
    with pytest.raises(Exception, match="must share that of an operand"):
        compiled(function)(VALUES)


def test_a_compiled_function_takes_any_pattern_without_checking_it(monkeypatch):
    larger = el.sparse.from_coo([[8, 1], [1, 1], [3, 4], [0, 0]], normal(4), (9, 5), format="csr")
    monkeypatch.delattr(Pattern, "assemble")
    function = compiled(lambda x, a: sparse(x, a))
    for a in MATRIX, OTHER, larger:
        assert_close(function(X, a), (X @ a.to_dense().T).tanh())


def test_a_module_that_holds_a_matrix():
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.matrix, self.values = MATRIX, torch.nn.Parameter(VALUES.clone())

        def forward(self, x):
            return sparse(x, self.matrix.with_values(self.values)) + sparse(x, self.matrix)

    expected = 2 * reference(X, VALUES)
    with torch.inference_mode():
        assert_close(compiled(Model())(X), expected)
    for strict in False, True:
        assert_close(torch.export.export(Model(), (X,), strict=strict).module()(X), expected)


def test_an_exported_program_keeps_the_pattern_of_its_input():
    class Model(torch.nn.Module):
        def forward(self, x, a):
            return sparse(x, a)

    file = io.BytesIO()
    torch.export.save(torch.export.export(Model(), (X, MATRIX)), file)
    file.seek(0)
    loaded = torch.export.load(file).module()
    assert_close(loaded(X, MATRIX.with_values(-VALUES)), reference(X, -VALUES))
    moved = el.sparse.from_coo(ENTRIES.roll(1, 1) % 4, VALUES, (4, 5), format="csr")
    with pytest.raises(ValueError, match="tree spec"):
        loaded(X, moved)
