"""einloom.torch.lower."""

import pytest
import torch
from model_checks import Function, assert_agrees, compiled, lowered
from torch import nn
from torch.export import Dim

import einloom as el
import einloom.torch


@pytest.fixture(autouse=True)
def _inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def test_weights_are_constants():
    model, x = nn.Linear(4, 3), torch.randn(2, 4)
    expected, main = model(x), lowered(model, [x])
    model.weight.zero_()
    assert_agrees(main(x), expected)


def test_dynamic_sizes_keep_their_limits_and_relations():
    model = Function(lambda x, y: x[1:] * y[::2] / x.shape[0])
    n = Dim("n", min=3, max=9)
    main = lowered(model, [torch.ones(5), torch.ones(8)], [{0: n + 1}, {0: 2 * n}])
    x, y = torch.randn(7), torch.randn(12)
    assert_agrees(main(x, y), model(x, y))
    with pytest.raises(ValueError, match="is 11, but must be at most 10"):
        main(torch.ones(11), torch.ones(20))
    with pytest.raises(ValueError, match="is 11, but must be 12"):
        main(x, y[:11])


def test_every_op_that_is_lacking_is_named():
    def function(x):
        return (
            torch.linalg.qr(x).R.lgamma().sum()
            + x.nonzero().exp().sum()
            + x.repeat(99, 1).sort(0)[0]
        )

    program = torch.export.export(Function(function), (torch.eye(3),))
    with pytest.raises(NotImplementedError) as raised:
        einloom.torch.lower(program)
    assert all(
        f"aten.{op}" in str(raised.value) for op in ("linalg_qr", "lgamma", "nonzero", "sort")
    )
    assert "exp" not in str(raised.value)


def test_bad_arguments_are_named():
    with pytest.raises(TypeError, match="program is of type Linear"):
        einloom.torch.lower(nn.Linear(1, 1))
    with pytest.raises(ValueError, match="weights is 'int2'"):
        einloom.torch.lower(torch.export.export(nn.ReLU(), (torch.ones(1),)), weights="int2")


def test_what_the_program_changes_is_an_argument_and_a_result():
    class Counter(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("calls", torch.zeros(()))

        def forward(self, cache, row, position):
            self.calls += 1
            return cache.index_copy_(0, position, row).sum()

    cache, row, position, calls = (
        torch.ones(3, 2),
        torch.zeros(1, 2),
        torch.tensor([1]),
        torch.ones(()),
    )
    main = lowered(Counter(), [cache.clone(), row, position])
    total, *_ = main(cache, row, position, calls, out=(None, cache, calls))
    assert (float(total), cache[:, 0].tolist(), float(calls)) == (4, [1, 0, 1], 2)


@pytest.mark.parametrize(("weights", "bits"), [("int8", 8), ("int4", 4)])
def test_quantised_weights_act_as_their_dequantised_values(weights, bits):
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.table, self.linear = nn.Embedding(30, 72), nn.Linear(72, 200)
            self.matrix = nn.Parameter(torch.randn(200, 72))

        def forward(self, ids):
            return self.linear(self.table(ids)).relu() @ self.matrix @ self.table.weight.T

    model, ids = Model(), torch.randint(30, (2, 3))
    program = torch.export.export(model, (ids,))
    module = einloom.torch.lower(program, weights=weights)
    assert len(module._bytecode()) < (bits + 4) / 32 * len(einloom.torch.lower(program)._bytecode())
    for matrix, width in [
        (model.table.weight, 8),
        (model.linear.weight, bits),
        (model.matrix.T, bits),
    ]:
        matrix.copy_(el.dequantize(el.quantize(matrix, bits=width, group_size=32)))
    assert_agrees(el.compile(module)["main"](ids), model(ids))


def test_a_position_may_be_read_from_a_tensor():
    def append(cache, row, positions):
        position = positions[-1].item()
        torch._check(position >= 0)
        torch._check(position < len(cache))
        cache.narrow(0, position, 1).copy_(row)
        return cache.narrow(0, 0, position + 1).sum(0)

    cache, row = torch.ones(4, 2), torch.full((1, 2), 5.0)
    main = lowered(Function(append), [cache.clone(), row, torch.tensor([1])])
    total, _ = main(cache, row, torch.tensor([2]), out=(None, cache))
    assert (total.tolist(), cache[:, 0].tolist()) == ([7, 7], [1, 1, 5, 1])
    with pytest.raises(ValueError, match="assertion failed"):
        main(cache, row, torch.tensor([4]))


def test_an_assertion_on_data_is_kept():
    def function(x):
        torch._assert_async(x.min() > 0, "x must be positive")
        return x.log()

    main = lowered(Function(function), [torch.ones(2)])
    assert main(torch.ones(2)).tolist() == [0, 0]
    with pytest.raises(ValueError, match="x must be positive"):
        main(torch.zeros(2))


def test_an_op_with_a_constant_sparse_operand_is_inlined():
    edges, values = torch.tensor([[0, 1], [1, 2], [2, 0]]), torch.tensor([1.0, 2.0, 3.0])
    graph, product = el.sparse.from_coo(edges, values, (3, 3)), einloom.torch.op(el.matmul)
    linear, x = nn.Linear(4, 4), torch.randn(3, 4)
    model = Function(lambda linear, x: product(graph, linear(x)).relu(), linear)
    expected = (graph.to_dense() @ linear(x)).relu()
    assert_agrees(lowered(model, [x])(x), expected)
    assert_agrees(compiled(model)(x), expected)
