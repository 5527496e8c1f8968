"""The example fails unless its losses follow those of the framework's own operators."""

import runpy
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "gcn.py"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def run(monkeypatch, *arguments):
    monkeypatch.setattr("sys.argv", ["gcn.py", *map(str, arguments)])
    runpy.run_path(EXAMPLE)["main"]()


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_the_loss_falls(monkeypatch, capsys, framework):
    run(monkeypatch, "--framework", framework, "--steps", 10)
    first, last = (float(line.split()[1]) for line in capsys.readouterr().out.splitlines()[-2:])
    assert last < first


def test_a_graph_from_a_file(monkeypatch, capsys, tmp_path):
    path = tmp_path / "graph.mtx"
    path.write_text("%%MatrixMarket matrix coordinate pattern general\n5 5 3\n1 2\n2 3\n5 1\n")
    run(monkeypatch, path, "--framework", "torch", "--steps", 2)
    assert "5 nodes, 11 links" in capsys.readouterr().out
    path.write_text("%%MatrixMarket matrix coordinate pattern general\n5 4 1\n1 2\n")
    with pytest.raises(SystemExit, match="a graph is a square matrix"):
        run(monkeypatch, path)
