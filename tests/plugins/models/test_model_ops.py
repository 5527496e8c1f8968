"""PyTorch's own samples of each op, through the backend.

By default a few samples of a few ops run. EINLOOM_TEST_OPINFO=1 runs them all.
"""

import logging
import os
import re
from pathlib import Path

import pytest
import torch
from torch.utils import _pytree as pytree

from einloom.torch._models.decompositions import decompositions
from einloom.torch._models.rules import RULES

IS_FULL = os.environ.get("EINLOOM_TEST_OPINFO") == "1"
PAGE = Path(__file__).parents[3] / "docs" / "models.md"

# Samples share a graph, which saves most of the time that each would take alone.
SAMPLES_IN_A_GRAPH = 12
SLICE = ["as_strided", "cat", "index_put", "max", "topk"]

# OpInfo names the Python function, where that is not the op's own name.
FUNCTIONS = {
    "_adaptive_avg_pool2d": ["nn.functional.adaptive_avg_pool2d"],
    "_adaptive_avg_pool3d": ["nn.functional.adaptive_avg_pool3d"],
    "_cdist_forward": ["cdist"],
    "_log_softmax": ["log_softmax"],
    "_native_batch_norm_legit_no_training": ["nn.functional.batch_norm"],
    "_softmax": ["softmax"],
    "_to_copy": ["to", "half", "long", "bool"],
    "alias": ["alias_copy"],
    "col2im": ["nn.functional.unfold"],
    "convolution": [f"nn.functional.conv{t}{n}d" for t in ("", "_transpose") for n in (1, 2, 3)],
    "index": ["__getitem__"],
    "max_pool2d_with_indices": ["nn.functional.max_pool1d", "nn.functional.max_pool2d"],
    "max_pool3d_with_indices": ["nn.functional.max_pool3d"],
    "native_group_norm": ["nn.functional.group_norm"],
    "reflection_pad2d": ["nn.functional.pad"],
    "upsample_bilinear2d": ["nn.functional.interpolate"],
    "mm": ["mm", "matmul", "nn.functional.linear", "nn.functional.scaled_dot_product_attention"],
}


def covered():
    """The Core ATen ops that have a rule, or that PyTorch decomposes."""
    ops = [op for op in (*RULES, *decompositions()) if torch.Tag.core in getattr(op, "tags", ())]
    names = {op.overloadpacket.__name__ for op in ops}
    return sorted(name for name in names if not name.startswith("sym_"))


@pytest.fixture(scope="module")
def op_db():
    from torch.testing._internal.common_methods_invocations import op_db

    return [info for info in op_db if torch.float32 in info.supported_dtypes("cpu")]


def is_random(info, sample):
    return sample.kwargs.get("dropout_p", 0) > 0


def check(info, samples, caplog):
    """Compare with eager PyTorch, and tell whether everything was compiled."""
    function = getattr(info.op, "original_function", info.op)
    if info.name == "nn.functional.scaled_dot_product_attention":
        function = torch.nn.functional.scaled_dot_product_attention
    leaves, tree = pytree.tree_flatten([((s.input, *s.args), s.kwargs) for s in samples])
    places = [i for i, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]

    def run(*tensors):
        given = dict(zip(places, tensors, strict=True))
        calls = pytree.tree_unflatten([given.get(i, x) for i, x in enumerate(leaves)], tree)
        return [function(*args, **kwargs) for args, kwargs in calls]

    def copies():
        return [leaves[i].clone() if "batch_norm" in info.name else leaves[i] for i in places]

    torch.compiler.reset()
    caplog.clear()
    with caplog.at_level(logging.INFO, "einloom.torch"):
        actual = torch.compile(run, backend="einloom", dynamic=False)(*copies())
    torch.testing.assert_close(actual, run(*copies()), rtol=2e-4, atol=2e-4, equal_nan=True)
    return not any(record.name == "einloom.torch" for record in caplog.records)


@pytest.fixture(scope="module")
def tally():
    counts = {"compiled": 0, "all": 0}
    yield counts
    print(f"\n{counts['compiled']} of {counts['all']} samples were compiled")
    assert counts["compiled"] >= 0.95 * counts["all"]


@pytest.mark.parametrize("name", covered() if IS_FULL else SLICE)
def test_samples_are_right(name, op_db, tally, caplog):
    functions = FUNCTIONS.get(name, [name, f"nn.functional.{name}"])
    infos = [info for info in op_db if info.name in functions]
    if not infos or name.startswith("empty"):
        pytest.skip("PyTorch has no float32 samples of its own, or their values are arbitrary")
    torch.manual_seed(0)
    for info in infos if IS_FULL else infos[-1:]:
        samples = [s for s in info.sample_inputs("cpu", torch.float32) if not is_random(info, s)]
        samples = samples if IS_FULL else samples[:: len(samples) // 3 + 1]
        for start in range(0, len(samples), SAMPLES_IN_A_GRAPH):
            group = samples[start : start + SAMPLES_IN_A_GRAPH]
            tally["all"] += len(group)
            if check(info, group, caplog):
                tally["compiled"] += len(group)
            else:
                print(name, caplog.messages)
                tally["compiled"] += sum(check(info, [sample], caplog) for sample in group)


def test_the_manual_lists_the_ops():
    count, listed = re.search(
        r"(\d+) Core ATen ops.*?```text\n(.*?)```", PAGE.read_text(), re.S
    ).groups()
    assert listed.split() == covered()
    assert int(count) == len(covered()) >= 120
