"""DistributedDataParallel and DTensor in two processes, which meet at the file that is given."""

import math
import os
import sys

import torch
import torch.distributed as dist
from torch.distributed.tensor import Partial, Replicate, Shard, distribute_tensor, init_device_mesh
from torch.testing import assert_close
from torch_cases import CASES, gradients, normal

import einloom as el
from einloom.torch import op


class Layer(torch.nn.Module):
    def __init__(self, case):
        super().__init__()
        self.case = case
        self.parameter = torch.nn.Parameter(case.parameter.clone())

    def forward(self, x):
        return self.case.function(x, self.parameter)


def min_plus(a, b):
    i, j, k = el.indices(3)
    c = el.full((a.shape[0], b.shape[1]), math.inf, dtype=a.dtype)
    c[i, j] = el.minimum(c[i, j], a[i, k] + b[k, j])
    return c


def check_data_parallel(case, rank):
    layer = Layer(case)
    wrapped = torch.nn.parallel.DistributedDataParallel(layer)
    wrapped(case.x.chunk(2)[rank]).mean().backward()
    expected = torch.func.grad(lambda p: case.reference(case.x, p).mean())(case.parameter)
    assert_close(layer.parameter.grad, expected)


def check_sharded(mesh, function, reference, inputs, placements, expected_placement):
    inputs = [x.clone().requires_grad_() for x in inputs]
    parts = [distribute_tensor(x, mesh, [p]) for x, p in zip(inputs, placements, strict=True)]
    result = function(*parts)
    assert expected_placement in (None, *result.placements), result.placements
    whole = result.full_tensor()
    found = torch.autograd.grad(whole, parts, normal(*whole.shape))
    assert_close((whole, *(x.full_tensor() for x in found)), gradients(reference, *inputs))


def check_rows(mesh, case):
    def replicated(operand):
        is_local = type(operand) is torch.Tensor
        return distribute_tensor(operand, mesh) if is_local else operand

    def function(*inputs):
        return case.op(*map(replicated, case.operands(*inputs)))

    # Five rows, so that the shards differ.
    inputs = case.x[:5], case.parameter
    # An operand that is gathered from is not cut.
    placement = None if case is CASES["notation"] else Shard(0)
    check_sharded(mesh, function, case.reference, inputs, (Shard(0), Replicate()), placement)


def check_dimensions(mesh):
    a, b = normal(4, 6), normal(6, 3)
    scaled = op(lambda a, b, gain: (a * gain) @ b)
    for placements, expected in {
        (Replicate(), Shard(1)): Shard(1),
        (Shard(1), Shard(0)): Partial(),
    }.items():
        functions = (lambda a, b: scaled(a, b, 0.5)), lambda a, b: a @ b / 2
        check_sharded(mesh, *functions, (a, b), placements, expected)

    functions = op(min_plus), lambda a, b: (a[:, :, None] + b).amin(1)
    check_sharded(mesh, *functions, (a, b), (Shard(0), Replicate()), Shard(0))

    # These cannot be computed from the shards of the reduced dimension.
    parts = distribute_tensor(a, mesh, [Shard(1)]), distribute_tensor(b, mesh, [Shard(0)])
    assert_close(CASES["dense"].op(*parts).full_tensor(), (a @ b).tanh())
    assert_close(el.mean(parts[0], axis=1).full_tensor(), a.mean(1))

    # Nor this from those of a short axis, of which one is empty or has one element.
    for rows in 1, 3:
        short = distribute_tensor(a[:rows], mesh, [Shard(0)])
        assert_close(el.max(short, axis=0).full_tensor(), a[:rows].amax(0))
    check_sharded(mesh, lambda a: el.max(a, axis=1), lambda a: a.amax(1), [a], [Shard(1)], None)


def run(rank, store):
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    mesh = init_device_mesh("cpu", (2,))
    for case in CASES.values():
        check_data_parallel(case, rank)
        check_rows(mesh, case)
    check_dimensions(mesh)
    dist.destroy_process_group()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.multiprocessing.start_processes(run, (sys.argv[1],), nprocs=2, start_method="fork")
