"""Files that a release has saved keep loading, and keep giving right results.

released/formatN holds modules from the first release of format N, beside their sources. They
are never compiled again: a new format gets a new folder, for what it adds.
"""

import platform
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from arrays import assert_same, shuffled_band, small

import einloom as el
from einloom import _cli

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="they hold x86-64 code")

RELEASED = Path(__file__).with_name("released")


@pytest.fixture
def dense():
    return el.load(RELEASED / "format1/dense.loom")


@pytest.fixture
def sparse():
    return el.load(RELEASED / "format1/sparse.loom")


def test_the_format_that_is_written_today_has_its_files(tmp_path):
    el.compile("func.func @main() { return }").save(tmp_path / "new.loom")
    version = int.from_bytes((tmp_path / "new.loom").read_bytes()[8:12], "little")
    assert {each.name for each in RELEASED.iterdir()} == {f"format{n + 1}" for n in range(version)}


@pytest.mark.parametrize("rows", [0, 1, 50_000])
def test_constants_and_dynamic_sizes(dense, rows):
    x, w = small((rows, 3)), np.float32([[1, 2, 3, 4], [-1, 0, 1, 2], [5, -3, 2, 0]])
    assert_same(dense["layer"](x), np.maximum(x @ w, 0))


@pytest.mark.parametrize("size", [3, 150])
def test_temporaries_and_parallel_loops(dense, size):
    a = small((size, size), "int32")
    assert_same(dense["cube"](a.T), (a + a @ (a + a @ a)).T)
    with pytest.raises(ValueError, match=str(size - 1)):
        dense["cube"](a[1:])


def test_an_update_in_place(dense):
    table, row = np.zeros((3, 2), "uint8"), np.uint8([200, 7])
    dense["put"](table, np.int64(1), row, out=table)
    with pytest.raises(IndexError):
        dense["put"](table, np.int64(3), row, out=table)
    assert table.tolist() == [[0, 0], [200, 7], [0, 0]]


@pytest.mark.parametrize("size", [5, 400])
def test_sparse_arguments_and_results(sparse, size):
    a, b = np.maximum(small((2, size, size)) - 1, 0)
    x, y = small((2, size))
    left, right = scipy.sparse.csr_array(a), scipy.sparse.csr_array(b)
    assert_same(sparse["matvec"](left, x, y), a @ x + y)
    for result, expected in [
        (sparse["negate"](left), -a),
        (sparse["add"](left, right), a + b),
        (sparse["square"](left), a @ a),
        (sparse["compress"](a), a),
        (sparse["constant"](), np.float32([[0, 0, 5], [7, 0, 0]])),
    ]:
        assert result.nnz == np.count_nonzero(expected)
        assert_same(result.to_dense(), expected)


@pytest.mark.parametrize(("name", "columns"), [("narrow", ()), ("wide", (128,))])
def test_a_pattern_that_is_used_again_and_again(name, columns, threads):
    threads(2)
    function, a = el.load(RELEASED / "format2/reused.loom")[name], shuffled_band(5000, 9)
    stored, (x, y) = el.sparse.asarray(a), small((2, 5000, *columns))
    expected = a @ x + y
    for _ in range(40):
        assert_same(function(stored, x, y), expected)


@pytest.mark.parametrize(
    ("name", "function"),
    [("format1/dense", "layer"), ("format1/sparse", "matvec"), ("format2/reused", "wide")],
)
def test_the_description_and_every_checksum_are_read(name, function, capsys):
    assert _cli.main(["inspect", str(RELEASED / f"{name}.loom"), "--verify"]) == 0
    assert f"{function}(" in capsys.readouterr().out
