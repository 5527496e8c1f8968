import pytest
import torch
from torch_cases import CASES


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


@pytest.fixture(autouse=True)
def _forget_compiled_functions():
    yield
    torch.compiler.reset()
