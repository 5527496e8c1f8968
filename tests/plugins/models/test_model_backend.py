"""torch.compile(model, backend="einloom")."""

import copy
import logging

import pytest
import torch
from model_checks import Function, assert_agrees, compiled
from torch import nn
from torch.nn import functional as F
from torch.utils import _pytree as pytree

import einloom as el
import einloom.torch


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)
    torch.compiler.reset()


def programs():
    return sum(el.cache_info())


def test_a_changed_weight_is_seen_by_the_next_call():
    model, x = nn.Sequential(nn.Linear(5, 7), nn.GELU()), torch.randn(2, 3, 5)
    fast = compiled(model)
    with torch.no_grad():
        assert_agrees(fast(x), model(x))
        before = programs()
        model[0].weight.data.mul_(2)  # which no version counter notices
        assert_agrees(fast(x), model(x))
        model[0].bias = nn.Parameter(torch.ones(7))
        assert_agrees(fast(x), model(x))
    assert programs() == before


def test_dynamic_sizes_compile_once():
    def function(x, w):
        heads = (x @ w).view(x.shape[0], -1, 2, 4).transpose(1, 2)
        y = F.scaled_dot_product_attention(heads, heads, heads, is_causal=True)
        return y[:, :, 1:].flatten(1, 2) * x.shape[1] ** -0.5, x.shape[1] // 2

    fast, w = compiled(function), torch.randn(8, 8)
    counts = []
    for batch, length in [(3, 5), (4, 9), (2, 33), (7, 6)]:
        x = torch.randn(batch, length, 8)
        torch._dynamo.mark_dynamic(x, 0), torch._dynamo.maybe_mark_dynamic(x, 1)
        (actual, half), (expected, _) = fast(x, w), function(x, w)
        assert_agrees(actual, expected)
        assert half == length // 2
        counts.append(programs())
    assert len(set(counts)) == 1


def with_gaps(x):
    y = torch.linalg.qr(x + 1).R.abs()
    chosen = y[y > 0.5]
    return (chosen * 2).sum() + F.dropout(x, 0.5).exp(), chosen.shape[0]


def test_ops_that_are_lacking_are_left_to_pytorch_and_named(caplog):
    x = torch.randn(4, 4)
    with caplog.at_level(logging.INFO, "einloom.torch"):
        torch.manual_seed(1)
        actual, count = torch.compile(with_gaps, backend="einloom", fullgraph=True)(x)
    torch.manual_seed(1)
    expected, expected_count = with_gaps(x)
    assert_agrees(actual, expected)
    assert count == expected_count
    (report,) = [record.message for record in caplog.records if record.name == "einloom.torch"]
    assert all(name in report for name in ("aten.linalg_qr", "aten.index", "aten.native_dropout"))
    assert "exp" not in report


def test_falling_back_can_be_an_error():
    with pytest.raises(Exception, match=r"cannot compile aten\.linalg_qr"):
        compiled(lambda x: torch.linalg.qr(x).R + 1)(torch.eye(3))
    with pytest.raises(Exception, match="the one option is 'fallback'"):
        torch.compile(torch.sin, backend="einloom", options={"fast": True})(torch.eye(3))


def test_results_keep_their_strides_and_what_they_are_views_of():
    def function(x):
        y = x.relu()
        return y, y[1], x.transpose(0, 1), torch.arange(3)

    x = torch.randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    actual, expected = compiled(function)(x), function(x)
    torch.testing.assert_close(actual, expected, check_stride=True)
    assert actual[1].data_ptr() == actual[0][1].data_ptr()
    assert actual[2].data_ptr() == x.data_ptr()


def hidden_write(x, p):
    return torch.native_batch_norm(x, None, None, p[0], p[1], True, 0.5, 1e-5)[0]


def in_bfloat16(x, p):
    with torch.autocast("cpu"):
        return x @ p


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize(
    ("function", "is_plain"),
    [
        (lambda x, p: (torch.nn.functional.linear(x, p).T, *(x + torch.tensor(2)).chunk(2)), True),
        (lambda x, p: el.matmul(x, p) + torch.fft.fft(x).real, True),
        (lambda x, p: (x @ p).relu_(), False),
        (lambda x, p: x.add_(p) * 2, False),
        (lambda x, p: (x + p, p.detach()), False),
        (hidden_write, False),
        (in_bfloat16, False),
    ],
)
def test_inference_skips_aot_autograd_only_where_nothing_is_lost(function, is_plain, mode):
    def outcome(function):
        x = torch.arange(9.0).reshape(3, 3)
        p = torch.nn.Parameter(x.T + 1)
        with mode():
            results = pytree.tree_leaves(function(x, p))
        return results, x, p, [(*y.stride(), y.requires_grad) for y in results]

    torch.compiler.reset()
    counts = torch._dynamo.utils.counters["aot_autograd"]
    before = counts["total"]
    fast = torch.compile(function, backend="einloom")
    torch.testing.assert_close(outcome(fast), outcome(function))
    assert (counts["total"] == before) == is_plain


def test_an_argument_is_updated_in_place():
    def function(cache, row, position):
        old = cache.sum()
        cache.index_copy_(0, position, row)
        return old, cache.sum()

    cache, row, position = torch.ones(4, 3), torch.full((1, 3), 5.0), torch.tensor([2])
    assert [float(x) for x in compiled(function)(cache, row, position)] == [12, 24]
    assert cache[:, 0].tolist() == [1, 1, 5, 1]


def test_a_position_out_of_range_raises():
    look_up = compiled(F.embedding)
    for position in (4, -1):
        with pytest.raises(IndexError, match="out of range"):
            look_up(torch.tensor([position]), torch.ones(4, 2))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.int32])
def test_types_are_promoted_as_in_pytorch(dtype):
    def function(x, one):
        return x + 1, x * 0.5, x / 2, x + one, x > 2.5, x.sum(), x.div(3, rounding_mode="trunc")

    x, one = torch.arange(-6, 6).to(dtype), torch.tensor(1.0, dtype=torch.float64)
    torch.testing.assert_close(compiled(function)(x, one), function(x, one))


def convolutional():
    model = nn.Sequential(
        nn.Conv2d(2, 4, 3, stride=2, padding=1),
        nn.BatchNorm2d(4),
        nn.ReLU(),
        nn.MaxPool2d(2, 1),
        nn.ConvTranspose2d(4, 4, 2, stride=2, groups=2),
        nn.AvgPool2d(3, 2, 1),
        nn.AdaptiveAvgPool2d(3),
    )
    model[0].bias = None  # whose gradient would be rounding noise
    return model, (torch.randn(3, 2, 10, 9),)


def transformer():
    layer = nn.TransformerEncoderLayer(8, 2, 16, dropout=0, activation="gelu", batch_first=True)
    return nn.Sequential(nn.Embedding(9, 8), layer, nn.Linear(8, 9)), (torch.randint(9, (2, 5)),)


def graph_network():
    def propagate(linear, x, edges):
        messages = linear(x).index_select(0, edges[0])
        places = edges[1][:, None].expand_as(messages)
        total = torch.zeros_like(x).scatter_add(0, places, messages)
        return total + x.scatter_reduce(0, places, messages, "amax").index_add(
            0, edges[1], messages
        )

    return Function(propagate, nn.Linear(4, 4)), (torch.randn(6, 4), torch.randint(6, (2, 11)))


@pytest.mark.parametrize("make", [convolutional, transformer, graph_network])
def test_training_gives_pytorchs_gradients(make):
    model, arguments = make()
    twin = copy.deepcopy(model)

    def step(network, forward):
        y = forward(*arguments).flatten(1)
        F.cross_entropy(y, torch.arange(len(y)) % 4).backward()
        return y, [p.grad for p in network.parameters()], list(network.buffers())

    assert_agrees(step(model, compiled(model)), step(twin, twin))


def test_einlooms_own_ops_are_inlined():
    op = einloom.torch.op(el.jit(lambda x, w: el.tanh(el.einsum("mk,nk->mn", x, w))))

    def gradient(function):
        x.grad = None
        function(x).sum().backward()
        return x.grad

    x, w = torch.randn(3, 4, requires_grad=True), torch.randn(5, 4)
    expected = gradient(lambda x: (x.sin() @ w.T).tanh() * 2)
    assert_agrees(gradient(compiled(lambda x: op(x.sin(), w) * 2)), expected)
