"""Einloom beside the other libraries that bring an LLVM or a thread pool of their own."""

import pytest
from hosts import SWEEP

# Each imports its library, and makes it compile or run something.
USES = {
    "einloom": """
import einloom as el
assert (el.jit(lambda a: a @ a + next(numbers))(x) >= 200).all() and el.matmul(x, x)[0, 0] == 200
""",
    "torch": """
import torch
assert (torch.from_numpy(x) @ torch.from_numpy(x))[0, 0] == 200
""",
    "jax": """
import jax
assert jax.jit(lambda a: a @ a)(x)[0, 0] == 200
""",
    "numba": """
import numba
assert numba.njit(lambda a: a[0, 0] + 1)(x) == 2
""",
    "triton": """
from triton._C.libtriton import ir
ir.load_dialects(ir.context())
""",
    "onnxruntime": """
import onnxruntime, onnxruntime.datasets
session = onnxruntime.InferenceSession(onnxruntime.datasets.get_example("sigmoid.onnx"))
assert (session.run(None, {"x": np.zeros((3, 4, 5), "float32")})[0] == 0.5).all()
""",
}

START = """
import itertools, os, sys
import numpy as np
x, numbers = np.ones((200, 200), "float32"), itertools.count()
if {shares_symbols}:
    sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
"""

OTHERS = [name for name in USES if name != "einloom"]
GROUPS = [OTHERS] if SWEEP == 1 else [OTHERS, *([name] for name in OTHERS)]


@pytest.mark.parametrize("shares_symbols", [False, True], ids=["local", "global"])
@pytest.mark.parametrize("first", [False, True], ids=["last", "first"])
@pytest.mark.parametrize("others", GROUPS, ids="+".join)
def test_any_order_of_imports(run_python, tmp_path, others, first, shares_symbols):
    order = ["einloom", *others] if first else [*others, "einloom"]
    script = START.format(shares_symbols=shares_symbols) + "".join(USES[x] for x in 2 * order)
    script += "print(el.cache_info().compiles)"
    assert run_python(script, EINLOOM_CACHE_DIR=tmp_path) == "3"
