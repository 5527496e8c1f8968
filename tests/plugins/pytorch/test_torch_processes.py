"""Ops in other processes: workers, two gloo ranks, and one that loads a saved program."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close
from torch.utils.data import DataLoader
from torch_cases import dense, normal

import einloom as el
import einloom.torch

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

HERE = Path(__file__).parent


class Products:
    """Large enough to run in parallel."""

    def __init__(self):
        self.op, self.x = dense, normal(192, 192) / 16

    def __len__(self):
        return 2

    def __getitem__(self, index):
        return self.op(self.x, self.x * index)


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_data_loader_workers(start):
    products = Products()
    expected = [products[0], products[1]]
    loader = DataLoader(products, None, num_workers=1, multiprocessing_context=start, timeout=300)
    assert_close(list(loader), expected)


def test_a_forked_child_does_not_wait_for_pytorchs_workers():
    x = normal(192, 192)
    dense(x, x)
    child = torch.multiprocessing.get_context("fork").Process(
        target=dense, args=(x, x), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_two_gloo_processes(tmp_path):
    command = [sys.executable, HERE / "two_ranks.py", tmp_path / "store"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr


def test_a_saved_program_in_a_fresh_process(run_python, tmp_path):
    @el.jit
    def scaled(x, w, power):
        return (x @ w) ** power

    class Model(torch.nn.Module):
        def forward(self, x):
            return einloom.torch.op(scaled)(x, x.T, 3)

    shapes = [{0: torch.export.Dim("rows"), 1: torch.export.Dim("columns")}]
    program = torch.export.export(Model(), (torch.ones(4, 5),), dynamic_shapes=shapes)
    torch.export.save(program, tmp_path / "model.pt2")
    script = f"""
        import torch, einloom as el, einloom.torch
        model = torch.export.load({str(tmp_path / "model.pt2")!r}).module()

        def run():
            x = torch.ones(1, 2, requires_grad=True)
            try:
                model(x).backward()
                print(x.grad.tolist())
            except ValueError as error:
                print(error)

        run()

        @el.jit
        def scaled(x, w, power):
            return (x @ w) * power

        run()

        @el.jit
        def scaled(x, w, power):
            return (x @ w) ** power

        run()
    """
    missing, different, gradient = run_python(script).splitlines()
    assert "'scaled'" in missing and "has not defined" in missing
    assert "'scaled'" in different and "a different one" in different
    assert gradient == "[[24.0, 24.0]]"
