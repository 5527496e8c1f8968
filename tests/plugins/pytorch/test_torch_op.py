"""What an op does beyond the transformations: arguments, results, errors and identity."""

import copy
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from torch_cases import dense, gradients, normal

import einloom as el
import einloom.torch
from einloom.torch import _state, op

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

X, W = normal(6, 5), normal(5, 3)


def compiled(function, **options):
    return torch.compile(function, fullgraph=True, backend="aot_eager", **options)


@pytest.fixture(params=["eager", "compiled"])
def mode(request):
    return compiled if request.param == "compiled" else lambda function: function


def operators(function, *inputs):
    graph = torch.fx.experimental.proxy_tensor.make_fx(lambda *xs: function(*xs))(*inputs).graph
    return [node.target for node in graph.nodes if "einloom" in str(node.target)]


@el.jit
def flexible(x, pair, gain, *, axis, dtype, activation):
    y = activation(x @ pair[0] * gain + pair[1])
    return el.astype(el.sum(y, axis=axis), dtype), el.argmax(y, axis=axis)


def test_every_kind_of_argument(mode):
    kernel, bias = op(flexible), np.arange(3.0)

    def function(x, w):
        return kernel(x, (w, bias), 0.5, axis=1, dtype=el.float32, activation=el.sin)

    def reference(x, w):
        y = (x @ w * 0.5 + torch.from_numpy(bias)).sin()
        return y.sum(1).float(), y.argmax(1)

    function = mode(function)
    assert_close(function(X, W), reference(X, W))
    assert_close(*(gradients(lambda *xs, f=f: f(*xs)[0], X, W) for f in (function, reference)))


def test_a_function_that_is_an_argument_is_guarded():
    def times(n):
        return lambda x: x * n

    apply = op(lambda x, f: f(x))
    whole = compiled(lambda x, f: apply(x, f))
    for f, n in (el.jit(times(2)), 2), (el.jit(times(3)), 3), (lambda x: -x, -1):
        assert_close(whole(X, f), X * n)
    broken = torch.compile(lambda x, f: apply(x, f), backend="aot_eager")
    for n in 4, 5:
        assert_close(broken(X, times(n)), X * n)


def test_a_float_that_changes_is_not_compiled_in():
    scaled = op(lambda x, gain: x * gain)
    function = compiled(lambda x, gain: scaled(x, gain))
    for gain in 0.5, 1.5:
        assert_close(function(X, gain), X * gain)
    with torch._dynamo.config.patch(error_on_recompile=True):
        assert_close(function(X, 2.5), X * 2.5)


def test_plain_calls_reach_the_plugin(mode):
    square = el.jit(lambda x: x * x)

    def function(x, w):
        return el.einsum("ij->j", square(el.exp(el.matmul(x, w))))

    expected = gradients(lambda x, w: ((x @ w).exp() ** 2).sum(0), X, W)
    assert_close(gradients(mode(function), X, W), expected)


def test_functions_of_modules(mode, tmp_path):
    module = el.compile(el.jit(lambda x, w: x @ w).lower(el.Spec(("n", 5), el.float64), W))
    (name,) = module
    kernel = op(module[name])
    assert_close(gradients(mode(lambda x, w: kernel(x, w)), X, W), gradients(torch.mm, X, W))
    module.save(tmp_path / "product.loom")
    loaded = op(el.load(tmp_path / "product.loom")[name])
    assert_close(loaded(X, W), X @ W)
    with pytest.raises(TypeError, match="load"):
        gradients(loaded, X, W)


def test_a_quantised_weight(mode):
    weight = el.quantize(normal(3, 32, dtype=torch.float32), bits=4, group_size=16)
    linear, x = op(lambda x, w: x @ w.T), normal(6, 32, dtype=torch.float32)
    expected = gradients(lambda x: x @ el.dequantize(weight).T, x)
    assert_close(gradients(mode(lambda x: linear(x, weight)), x), expected)


def test_complex_gradients_follow_pytorch():
    inputs = normal(2, 3, dtype=torch.complex128), normal(3, 2, dtype=torch.complex128).conj()
    assert_close(gradients(op(el.matmul), *inputs), gradients(torch.mm, *inputs))


def test_sizes_that_are_computed_or_read():
    halves = op(lambda x: el.concat([x[: x.shape[0] // 2], x[1:]]))
    unrolled = op(lambda x: sum(x[i] for i in range(x.shape[0])))
    function = compiled(lambda x, y: (halves(x) + 1, unrolled(y)), dynamic=True)
    for rows in 6, 9:
        x, y = normal(rows, 5), normal(rows - 4, 7)
        assert_close(function(x, y), (torch.cat([x[: rows // 2], x[1:]]) + 1, y.sum(0)))


def test_a_warm_op_still_notices_all_that_a_call_needs():
    kernel, x = op(lambda x: [x + x]), torch.arange(3.0)
    for _ in range(2):
        assert_close(kernel(x), (2 * x,))
    with torch.inference_mode():
        assert_close(kernel(x), (2 * x,))
    assert_close(kernel(torch._neg_view(x)), (-2 * x,))
    assert_close(el.jit(lambda y: kernel(y)[0] + kernel(x)[0])(x), 4 * x)
    assert kernel(x.clone().requires_grad_())[0].requires_grad
    assert kernel(x.to("meta"))[0].is_meta
    assert len(operators(kernel, x)) == 1
    with torch.profiler.profile() as profile:
        kernel(x)
    assert any(event.name.startswith("einloom::") for event in profile.events())


@pytest.mark.parametrize("misread", [None, 0, 1])
def test_a_word_of_keys_with_another_layout_is_not_trusted(monkeypatch, misread):
    assert _state._reads_keys_rightly()
    monkeypatch.setattr(_state, "changed_keys", lambda: misread)
    assert not _state._reads_keys_rightly()


def test_meta_tensors_give_shapes():
    result = dense(X.to("meta"), W.to("meta"))
    assert result.is_meta and result.shape == (6, 3)
    with pytest.raises(BufferError, match="device meta"):
        dense(X, W.to("meta"))


def test_only_what_backward_reads_is_saved():
    product = op(el.matmul)
    assert_close(
        gradients(lambda x, w: product(x, w).relu_(), X, W),
        gradients(lambda x, w: (x @ w).relu(), X, W),
    )
    x, w = X.clone(), W.clone().requires_grad_()
    loss = product(x, w).sum()
    x += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_out(mode):
    out = torch.zeros(6, 3, dtype=torch.float64)
    assert mode(lambda x, out: dense(x, W, out=out))(X, out) is out
    assert out._version > 0
    assert_close(out, (X @ W).tanh())


def test_out_is_not_differentiable():
    out, w = torch.zeros(6, 3, dtype=torch.float64), W.clone().requires_grad_()
    with pytest.raises(BufferError, match="out= is not differentiable"):
        dense(X, w, out=out)
    assert not out.any()
    with torch.no_grad():
        assert dense(X, w, out=out).all()


def test_run_time_errors_keep_their_type(mode):
    take = op(el.take)
    with pytest.raises(IndexError):
        mode(lambda x, i: take(x, i))(normal(3).requires_grad_(), torch.tensor([0, 3]))


def test_an_operator_is_named_by_its_ir():
    def make(addend):
        def shift(x):
            return x + addend

        return op(shift)

    first, again, other = (operators(make(np.full(5, n)), X) for n in (1.0, 1.0, 2.0))
    assert first == again != other and str(first[0]).startswith("einloom.shift_")
    for n in 1.0, 2.0:
        assert_close(compiled(make(np.full(5, n)))(X), X + n)


def test_the_profiler_shows_kernels():
    with torch.profiler.profile() as profile:
        dense(X, W)
    assert "einloom::dense" in [event.name for event in profile.events()]


def test_ops_pickle():
    assert pickle.loads(pickle.dumps(dense)) is dense
    assert_close(pickle.loads(pickle.dumps(op(el.matmul)))(X, W), X @ W)
    assert_close(copy.deepcopy(op(lambda x: -x))(X), -X)


def test_inductor():
    function = torch.compile(lambda x, w: dense(dense(x, w), w.T), fullgraph=True)
    expected = gradients(lambda x, w: ((x @ w).tanh() @ w.T).tanh(), X, W)
    assert_close(gradients(function, X, W), expected)


@pytest.mark.parametrize("count", [1, 5])
def test_kernels_run_on_pytorchs_threads(count):
    """OpenMP starts a team for each thread that asks for one."""
    x, product, before = normal(256, 256).round(), op(el.matmul), torch.get_num_threads()
    assert_close(product(x, x), x @ x)

    def threads_started():
        torch.set_num_threads(count)
        threads = set(os.listdir("/proc/self/task"))
        product(x, x)
        return len(set(os.listdir("/proc/self/task")) - threads)

    with ThreadPoolExecutor(1) as pool:
        started = pool.submit(threads_started).result()
    torch.set_num_threads(before)
    assert started == count - 1


def test_threads_share_an_op():
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: gradients(dense, X, W), range(4)))
    assert_close(found, [gradients(lambda x, w: (x @ w).tanh(), X, W)] * 4)


@pytest.mark.parametrize(
    "stand_in, message",
    [
        ("None", "PyTorch 2.10 or later, which is not installed"),
        ("types.SimpleNamespace(__version__='2.9.1+cpu')", "2.10 or later, but 2.9.1+cpu is"),
    ],
)
def test_a_missing_or_old_pytorch(run_python, stand_in, message):
    script = f"""
        import sys, types
        import einloom
        assert "torch" not in sys.modules and "jax" not in sys.modules
        sys.modules["torch"] = {stand_in}
        try:
            import einloom.torch
        except ImportError as error:
            print(error)
    """
    assert message in run_python(script)
