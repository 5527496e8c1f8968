"""The shell commands in the manual, run as they are written."""

import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from installed import CYCLE, ROOT, run

import einloom as el
from examples.cpp.save_module import walk
from tests.manual import blocks, pages_with

# Lines that would repeat a whole build, test run or benchmark, or that download a model.
LONG = r"\./dev |cmake --(build|install) build/cpp|ctest "
DOWNLOADS = r"export_minilm"


@pytest.fixture
def folder(tmp_path):
    """Stands for a checkout, with the files that the pages speak of."""
    for name in ROOT.iterdir():
        if name.name != "build":
            (tmp_path / name.name).symlink_to(name)
    (tmp_path / "graph.mtx").write_text(CYCLE)
    np.save(tmp_path / "x.npy", np.ones((2, 3), "float32"))
    program = walk.lower(el.Spec((3, 3), el.float32, format="csr"), el.Spec(("n", 3), el.float32))
    (tmp_path / "model.mlir").write_text(str(program).replace("@walk", "@main"))
    return tmp_path


@pytest.mark.parametrize("page", pages_with("sh"))
def test_commands(page, folder):
    wanted = os.environ.get("EINLOOM_TEST_DOWNLOADS") == "1"
    left_out = LONG if wanted else f"{LONG}|{DOWNLOADS}"
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    script = "\n".join(line for line in lines if not re.search(left_out, line))
    tools = [Path(sys.executable).parent, Path(el.__file__).parents[2] / "bin", os.environ["PATH"]]
    environment = os.environ | {"PATH": os.pathsep.join(map(str, tools))}
    said = run("bash", "-ec", f"exec 2>&1\n{script}", cwd=folder, env=environment)
    assert "variables were not used" not in said
