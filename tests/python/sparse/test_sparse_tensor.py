"""Making, converting, saving and printing sparse tensors. Nothing here compiles."""

import copy
import gc
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from arrays import ALL, assert_same
from samples import FORMATS, MATRIX_FORMATS, assert_sparse, entries, sparse, thinned

import einloom as el
from einloom import ir

X = thinned((6, 12))


@pytest.mark.parametrize("shape", [(9,), (6, 12), (3, 4, 5), (0, 6), (4, 0, 2)], ids=str)
def test_every_format_converts_to_every_other(shape):
    x = thinned(shape)
    for first in FORMATS[len(shape)]:
        tensor = sparse(x, first)
        assert (tensor.shape, tensor.ndim, tensor.dtype) == (shape, len(shape), el.float32)
        for second in FORMATS[len(shape)]:
            assert_sparse(tensor.convert(second), x, second)
            coords, values = tensor.convert(second).to_coo()
            assert_same(x[tuple(coords.T)], values)


@pytest.mark.parametrize("dtype", ALL)
def test_every_type(dtype):
    x = thinned((6, 12), dtype)
    assert_sparse(sparse(x, "coo").convert("csc"), x, "csc")


def test_entries_are_sorted_and_duplicates_add():
    coords, values = np.array([[1, 0], [0, 2], [1, 0], [0, 1]]), np.array([2.0, 0, 5, 3])
    tensor = el.sparse.from_coo(coords, values, (2, 3))
    assert entries(tensor) == [(0, 1), (0, 2), (1, 0)]
    assert (tensor.format, tensor.nnz, tensor.values.tolist()) == ("csr", 3, [3, 0, 7])
    assert coords[0].tolist() == [1, 0] and values.tolist() == [2, 0, 5, 3]
    assert el.sparse.from_coo([], [], (2, 3, 4)).nnz == 0


def test_a_format_equals_each_of_its_spellings():
    format = sparse(X, ("compressed", "compressed")).format
    assert str(format) == "dcsr"
    assert format == "dcsr" == format and format == "csf" and format == ("compressed",) * 2
    assert format != "csr" and format != "coo"
    assert repr(sparse(X, el.sparse.bsr(2, 3))).endswith("format=bsr(2, 3))")


@pytest.mark.parametrize("format", MATRIX_FORMATS, ids=str)
def test_a_transpose_shares_the_values(format):
    tensor = sparse(X, format)
    assert tensor.T.values is tensor.values
    assert_same(tensor.T.to_dense(), X.T)
    assert_sparse(tensor.T.T, X, format)
    assert_sparse(sparse(X.T, "coo").convert(tensor.T.format), X.T, tensor.T.format)


def test_other_values():
    tensor = sparse(X)
    values = np.arange(2 * tensor.nnz, dtype=np.int8)[::-2]
    other = tensor.with_values(values)
    assert other.values is values and other.dtype == el.int8
    assert_same(other.to_dense()[X != 0], values)
    with pytest.raises(ValueError, match=rf"shape \(3,\), but there are {tensor.nnz} entries"):
        tensor.with_values([1, 2, 3])


def test_sizes_past_32_bits():
    tensor = el.sparse.from_coo([[2**40, 5], [3, 2**33]], [1.0, 2.0], (2**41, 2**41), "dcsr")
    assert entries(tensor.convert("coo")) == [(3, 2**33), (2**40, 5)]
    with pytest.raises(MemoryError):
        tensor.to_dense()


@pytest.mark.parametrize("format", MATRIX_FORMATS, ids=str)
def test_copies(format):
    tensor = sparse(X, format)
    for other in pickle.loads(pickle.dumps(tensor)), copy.deepcopy(tensor):
        assert_sparse(other, X, format)
        assert other._pattern == tensor._pattern and hash(other._pattern) == hash(tensor._pattern)
        assert not np.shares_memory(other.values, tensor.values)


def test_parts_outlive_their_tensor():
    coords, values = sparse(X, "coo").convert("csc").to_coo()
    gc.collect()
    assert_same(X[tuple(coords.T)], values)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([[0, 3]], [1], (2, 3)), IndexError, "from_coo: .*3"),
        (([[-1, 0]], [1], (2, 3)), IndexError, "from_coo: .*-1"),
        (([[0.5, 0]], [1], (2, 3)), TypeError, "from_coo: .*float64"),
        (([[0, 1]], [1, 2], (2, 3)), ValueError, r"coords has the shape \(1, 2\) and values"),
        (([[0, 1]], ["a"], (2, 3)), TypeError, "values's element type"),
        (([[0, 1]], [1], (2, -3)), ValueError, r"shape is \(2, -3\)"),
        (([[0, 1]], [1], 2), TypeError, "shape is 2"),
        (([[0, 1]], [1], (2, 3), "ell"), ValueError, "format is 'ell', but must be one of"),
        (([[0, 1]], [1], (2, 3), 7), TypeError, "format is 7"),
        (([[0]], [1], (2,), "csr"), ValueError, "'csr', which is for 2 dimensions"),
        (([[0, 1]], [1], (2, 3), el.sparse.bsr(2, 2)), ValueError, "blocks do not divide"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        el.sparse.from_coo(*arguments)


def test_nothing_densifies_by_itself():
    with pytest.raises(TypeError, match="to_dense"):
        np.asarray(sparse(X))
    with pytest.raises(TypeError, match="dense array was expected"):
        el.from_dlpack(sparse(X))
    with pytest.raises(TypeError, match="use from_coo"):
        el.sparse.asarray(X)


@pytest.mark.parametrize("name", ["a.mtx", "a.tns", "a.mtx.gz", "a.tns.gz"])
def test_files_keep_every_bit(tmp_path, name):
    tensor = sparse(X / np.float32(7), "csc")
    el.sparse.write(tmp_path / name, tensor)
    assert el.sparse.read(str(tmp_path / name)).format == "coo"
    for format in MATRIX_FORMATS:
        assert_sparse(el.sparse.read(tmp_path / name, format, el.float32), X / 7, format)


@pytest.mark.parametrize(
    ("symmetry", "lines", "expected"),
    [
        ("symmetric", "2 2 2\n1 1 4\n2 1 9", [[4, 9], [9, 0]]),
        ("skew-symmetric", "2 2 1\n2 1 7", [[0, -7], [7, 0]]),
    ],
)
def test_symmetry_is_expanded(tmp_path, symmetry, lines, expected):
    (path := tmp_path / "a.mtx").write_text(
        f"%%MatrixMarket matrix coordinate real {symmetry}\n{lines}\n"
    )
    assert el.sparse.read(path).to_dense().tolist() == expected


def test_file_errors(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"missing\.mtx"):
        el.sparse.read(tmp_path / "missing.mtx")
    (path := tmp_path / "bad.tns").write_text("1 1 2.5\n1 x 3\n")
    with pytest.raises(ValueError, match=r"bad\.tns.*2"):
        el.sparse.read(path)
    with pytest.raises(ValueError, match="null byte"):
        el.sparse.write(f"{path}\0.mtx", sparse(X))


@pytest.mark.skipif("EINLOOM_TEST_DATA" not in os.environ, reason="needs EINLOOM_TEST_DATA")
def test_real_matrices_agree_with_scipy():
    paths = list(Path(os.environ["EINLOOM_TEST_DATA"]).glob("real/*.mtx"))
    assert paths
    for path in paths:
        assert (el.sparse.read(path, "csr").to_scipy() != scipy.io.mmread(path).tocsr()).nnz == 0


def test_the_attribute():
    with ir.Context():
        attribute = ir.SparseElementsAttr.get(sparse(X, "csc"))
        assert str(attribute.type) == "tensor<6x12xf32>"
        assert_same(attribute.indices, np.argwhere(X))
        assert_same(attribute.values, X[X != 0])
        assert [[attribute[i, j] for j in range(12)] for i in range(6)] == X.tolist()
        assert [attribute[n] for n in range(-72, 0)] == X.ravel().tolist()
        with pytest.raises(IndexError, match="out of range"):
            attribute[6, 0]
        assert ir.SparseElementsAttr.get(sparse(0 * X))[1, 1] == 0
        parsed = ir.Attribute.parse("sparse<[[2, 0], [0, 1]], [5, -6]> : tensor<3x2xi8>")
        assert [parsed[n] for n in range(6)] == [0, -6, 0, 0, 5, 0]
