"""The sparse examples, on files whose answers are known."""

import importlib.util
from pathlib import Path

import numpy as np
from samples import sparse

import einloom as el


def example(name):
    path = Path(__file__).parents[3] / "examples" / f"{name}.py"
    spec = importlib.util.spec_from_file_location(name, path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def test_pagerank(tmp_path, capsys):
    links = np.float64([[0, 1, 1, 0], [0, 0, 1, 0], [1, 0, 0, 1], [0, 0, 0, 0]])
    el.sparse.write(tmp_path / "web.mtx", sparse(links))
    example("pagerank").main([str(tmp_path / "web.mtx")])
    links[3] = 1
    steps = links / links.sum(1, keepdims=True)
    ranks = np.linalg.solve(np.eye(4) - 0.85 * steps.T, np.full(4, 0.15 / 4))
    assert capsys.readouterr().out.splitlines()[2].split() == ["3", f"{ranks[2]:.6f}"]


def test_cp_decomposition(tmp_path, capsys):
    rng = np.random.default_rng(0)
    factors = [rng.random((size, 2)) * (rng.random((size, 2)) < 0.4) for size in (20, 15, 10)]
    el.sparse.write(tmp_path / "data.tns", sparse(np.einsum("ir,jr,kr->ijk", *factors), "coo"))
    example("cp_decomposition").main([str(tmp_path / "data.tns"), "--rank", "2"])
    assert float(capsys.readouterr().out.split()[-1]) > 0.999
