"""PyTorch tensors in and out, with all that DLPack does not say about them."""

import numpy as np
import pytest
import torch
from arrays import COMPUTE, assert_same, small
from torch._subclasses import FakeTensorMode
from torch.autograd import forward_ad

import einloom as el
from einloom import _plugins

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")

A, B = torch.from_numpy(small((5, 7))), torch.from_numpy(small((7, 3)))


class Subclass(torch.Tensor):
    pass


@pytest.fixture(autouse=True)
def _fast_path_is_on():
    el.from_dlpack(A)


@pytest.mark.parametrize(
    "a",
    [
        A,
        A.T.contiguous().T,
        A[:1].expand(5, 7),
        torch.cat([A, A], 1)[1:, 3:10],
        A[:0],
        A.as_subclass(Subclass),
        torch.nn.Parameter(A, requires_grad=False),
    ],
    ids=["plain", "transposed", "expanded", "offset", "empty", "subclass", "parameter"],
)
def test_tensors_give_a_tensor(a):
    for b in B, B.numpy(), el.from_dlpack(B):
        result = el.matmul(a, b)
        assert type(result) is torch.Tensor and result.data_ptr() % 64 == 0
        assert_same(result, a @ B)


@pytest.mark.parametrize("name", [*COMPUTE, "float8_e4m3fn", "float8_e5m2"])
def test_every_type(name):
    dtype, x = getattr(torch, name), torch.tensor([0, 1, 1], dtype=torch.int8)
    result = el.astype(x, dtype)
    assert result.dtype == dtype and result.tolist() == x.to(dtype).tolist()
    shared = el.from_dlpack(result)
    assert shared.dtype is getattr(el, name)
    assert torch.from_dlpack(shared).data_ptr() == result.data_ptr()


def test_int4_is_not_taken_for_the_int8_of_its_label():
    x = torch.tensor([15, 7, 8], dtype=torch.uint8)
    assert el.astype(x.view(torch.int4), el.int32).tolist() == [-1, 7, -8]
    assert el.astype(x.view(torch.uint4), el.int32).tolist() == [15, 7, 8]
    narrowed = el.astype(x, torch.int4)
    assert narrowed.dtype == torch.int4 and narrowed.view(torch.uint8).tolist() == [15, 7, 8]


def test_conjugate_and_negative_bits():
    z = torch.tensor([1 + 2j, 3 + 4j])
    assert el.einsum("i->", z.conj()).item() == 4 - 6j
    assert el.einsum("i->", z.conj().imag).item() == -6
    el.einsum("i->i", torch.tensor([5.0, 6.0]), out=z.conj().imag)
    assert z.tolist() == [1 - 5j, 3 - 6j]
    el.einsum("i->i", z, out=z.conj())
    assert z.tolist() == [1 + 5j, 3 + 6j]


def fake():
    with FakeTensorMode():
        return torch.ones(9)[6:]


def freed():
    tensor = torch.ones(9)[6:]
    tensor.untyped_storage().resize_(0)
    return tensor


REFUSED = {
    "on the device meta": (lambda: torch.ones(3, device="meta"), BufferError),
    "no memory": (freed, BufferError),
    "nested": (lambda: torch.nested.nested_tensor([torch.ones(2), torch.ones(3)]), TypeError),
    "uint2": (lambda: torch.empty(3, dtype=torch.uint2), TypeError),
    "complex32": (lambda: torch.empty(3, dtype=torch.complex32), TypeError),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refused_tensors(message):
    make, error = REFUSED[message]
    tensor = make()
    with pytest.raises(error, match=f"operand 0.*{message}"):
        el.einsum("...->", tensor)
    with pytest.raises(error, match=f"out.*{message}"):
        el.einsum("i->i", torch.ones(3), out=tensor)
    with pytest.raises(error, match=message):
        el.from_dlpack(tensor)


@pytest.mark.parametrize(
    ("message", "make"),
    [("requires a gradient", lambda: torch.ones(3, requires_grad=True)), ("fake tensor", fake)],
)
def test_tracked_tensors_are_not_plain_memory(message, make):
    tensor = make()
    with pytest.raises(BufferError, match=message):
        el.from_dlpack(tensor)
    with pytest.raises(BufferError, match=message):
        el.jit(lambda x: x + tensor)(torch.ones(3))


def test_a_sparse_tensor_is_not_plain_memory():
    with pytest.raises(TypeError, match=r"out.*sparse_coo"):
        el.einsum("i->i", torch.ones(3), out=torch.ones(3).to_sparse())
    with pytest.raises(TypeError, match="sparse_csr"):
        el.from_dlpack(torch.eye(3).to_sparse_csr())


def test_tracked_tensors_go_to_the_plugin(monkeypatch):
    monkeypatch.setattr(_plugins, "find", lambda name: lambda *call: (name, *call))
    weights, scale = A.clone().requires_grad_(), el.jit(lambda x, *, by: x * by)
    name, function, args, kwargs = el.einsum("ij->", weights, out_dtype="float64")
    assert (name, function.__name__, kwargs) == ("torch", "einsum", {"out_dtype": "float64"})
    assert args[0] == "ij->" and args[1] is weights
    assert scale(weights, by=2)[1::2] == (scale, {"by": 2})
    with torch.no_grad():
        assert_same(el.matmul(weights, B), A @ B)


def test_without_a_plugin_no_derivative_is_lost_silently(monkeypatch):
    monkeypatch.setattr(_plugins, "find", lambda name: None)
    with forward_ad.dual_level():
        assert_same(el.matmul(A, B), A @ B)
        with pytest.raises(BufferError, match="forward-mode gradient"):
            el.matmul(forward_ad.make_dual(A, A), B)
    with pytest.raises(BufferError, match="gradient"):
        torch.func.grad(lambda a: el.einsum("ij->", a))(A)
    with pytest.raises(BufferError, match="transform"):
        torch.vmap(lambda row: el.matmul(row, B))(A)


@pytest.mark.parametrize("kind", [torch.Tensor, Subclass])
def test_out_raises_the_version_counter(kind):
    out = torch.zeros(3, 5).T.as_subclass(kind)
    loss = (out * torch.ones(5, 3, requires_grad=True)).sum()
    assert el.matmul(A, B, out=out) is out
    assert_same(out, A @ B)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_inference_mode():
    with torch.inference_mode():
        assert_same(el.matmul(A.clone(), B, out=torch.empty(5, 3)), A @ B)


def test_pytorch_is_never_handed_negative_strides():
    assert torch.from_dlpack(el.from_dlpack(np.arange(3)[::-1])).tolist() == [2, 1, 0]


@pytest.mark.parametrize("order", ["einloom.ir, torch, jax", "torch, jax, einloom.ir"])
def test_import_order_with_global_symbols(run_python, order):
    script = f"""
        import os, sys
        sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
        import {order}
        for x in torch.ones(3), jax.numpy.ones(3) + 0:
            print(einloom.matmul(x, x).item())
    """
    assert run_python(script).split() == ["3.0", "3.0"]
