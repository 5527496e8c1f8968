"""Each of PyTorch's transformations of each kind of kernel, against PyTorch's own operators."""

import io

import pytest
import torch
from torch import func
from torch._subclasses import FakeTensorMode
from torch.autograd import forward_ad
from torch.testing import assert_close
from torch_cases import gradients, normal

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

BOTH = (0, 1)


def loss(f):
    return lambda *inputs: f(*inputs).cos().sum()


def tangents(inputs):
    return tuple(normal(*x.shape, seed=1).to(x.dtype) for x in inputs)


def batch(x):
    return torch.stack([x, x / 2, -x], dim=1)


def dual(f, x, p):
    with forward_ad.dual_level():
        return tuple(forward_ad.unpack_dual(f(x, forward_ad.make_dual(p, *tangents([p])))))


def inference(f, x, p):
    with torch.inference_mode():
        return f(x.clone(), p.clone())


def backward_twice(f, x, p):
    def first(x, p):
        return torch.autograd.grad(loss(f)(x, p), p, create_graph=True)[0]

    return gradients(first, x, p)


def jvp_twice(f, x, p):
    def first(*inputs):
        return func.jvp(f, inputs, tangents(inputs))[1]

    return func.jvp(first, (x, p), tangents((x, p)))


TRANSFORMS = {
    "call": lambda f, x, p: f(x, p),
    "inference_mode": inference,
    "backward": gradients,
    "backward twice": backward_twice,
    "forward_ad": dual,
    "grad": lambda f, x, p: func.grad(loss(f), BOTH)(x, p),
    "vjp": lambda f, x, p: func.vjp(f, x, p)[1](f(x, p)),
    "jvp": lambda f, x, p: func.jvp(f, (x, p), tangents((x, p))),
    "jvp twice": jvp_twice,
    "vmap": lambda f, x, p: func.vmap(f, (1, None))(batch(x), p),
    "vmap of the parameter": lambda f, x, p: func.vmap(f, (None, 1))(x, batch(p)),
    "vmap of grad": lambda f, x, p: func.vmap(func.grad(loss(f), BOTH), (1, None))(batch(x), p),
    "hessian": lambda f, x, p: func.hessian(loss(f), 1)(x, p),
    "vectorised jacobian": lambda f, x, p: torch.autograd.functional.jacobian(
        f, (x, p), vectorize=True
    ),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_eager(case, name):
    transform = TRANSFORMS[name]
    assert_close(
        transform(case.function, *case.inputs()), transform(case.reference, *case.inputs())
    )


@pytest.mark.parametrize("name", ["grad", "jvp", "vmap"])
def test_compiled_transform(case, name):
    fixed = tangents(case.inputs())
    transform = {**TRANSFORMS, "jvp": lambda f, *inputs: func.jvp(f, inputs, fixed)}[name]
    compiled = torch.compile(transform, fullgraph=True, backend="aot_eager")
    assert_close(compiled(case.function, *case.inputs()), transform(case.reference, *case.inputs()))


def test_one_compilation_serves_every_batch_size(case):
    compiled = torch.compile(case.function, fullgraph=True, backend="aot_eager", dynamic=True)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for rows in 7, 11:
            inputs = normal(rows, 5).to(case.x.dtype), case.parameter
            assert_close(gradients(compiled, *inputs), gradients(case.reference, *inputs))


def test_export(case):
    class Model(torch.nn.Module):
        def forward(self, x, parameter):
            return case.function(x, parameter)

    shapes = {0: torch.export.Dim("rows")}, None
    file = io.BytesIO()
    torch.export.save(torch.export.export(Model(), case.inputs(), dynamic_shapes=shapes), file)
    file.seek(0)
    loaded = torch.export.load(file).module()
    for rows in 1, 9:
        inputs = normal(rows, 5).to(case.x.dtype), case.parameter
        assert_close(gradients(loaded, *inputs), gradients(case.reference, *inputs))


def test_fake_tensors(case):
    with FakeTensorMode(allow_non_fake_inputs=True) as mode:
        result = case.function(*map(mode.from_tensor, case.inputs()))
    expected = case.reference(*case.inputs())
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)


def test_opcheck(case):
    x, parameter = case.inputs(requires_grad=True)
    outcomes = torch.library.opcheck(case.op, case.operands(x, parameter))
    assert set(outcomes.values()) == {"SUCCESS"}


def test_gradcheck(case):
    # Differences in float32 are too coarse to check against.
    inputs = [x.requires_grad_(x.dtype == torch.float64) for x in case.inputs()]
    assert torch.autograd.gradcheck(case.function, inputs, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(case.function, inputs, check_fwd_over_rev=True)
