"""Tensors as files, read for the argument that they will be and written from a result."""

import os
from typing import Any

import numpy as np

from .._files import replacing
from .._library import OperandType
from .._sparse import formats, making
from .._sparse.formats import Format
from .._sparse.tensor import Tensor

Array = np.ndarray[Any, Any]

_SPARSE_ENDINGS = (".mtx", ".tns", ".mtx.gz", ".tns.gz")
_EXPECTED = "must end in .npy, .mtx, .tns, .mtx.gz or .tns.gz"


def read(text: str, expected: OperandType) -> object:
    """The argument that a word of the command line stands for."""
    if text.lower().endswith(".npy"):
        tensor: Array | Tensor = _read_npy(text, np.dtype(expected.dtype))
    elif text.lower().endswith(_SPARSE_ENDINGS):
        tensor = _fitted(making.read(text, dtype=expected.dtype), text, expected)
    elif not expected.shape:
        return _number(text)
    else:
        raise ValueError(f"the input {text} {_EXPECTED}")
    if expected.format is None:
        return tensor.to_dense() if isinstance(tensor, Tensor) else tensor
    if len(tensor.shape) != len(expected.shape):
        raise ValueError(
            f"{text} has the shape {tensor.shape}, "
            f"but the function takes {len(expected.shape)} dimensions"
        )
    return _as_sparse(tensor).convert(Format.of(expected.format))


def check_writable(path: str, result: OperandType) -> None:
    """Refuse what `write` would, before any work is done or any other result is written."""
    name = path.lower()
    if not name.endswith((".npy", *_SPARSE_ENDINGS)):
        raise ValueError(f"the output {path} {_EXPECTED}")
    if not os.path.isdir(os.path.dirname(path) or "."):
        raise ValueError(f"the output {path} is in a folder that does not exist")
    if name.endswith((".mtx", ".mtx.gz")) and len(result.shape) > 2:
        raise ValueError(
            f"the output {path} holds a matrix, but its result has {len(result.shape)} dimensions"
        )


def write(path: str, result: object) -> None:
    tensor = result if isinstance(result, Tensor) else np.asarray(result)
    if not path.lower().endswith(".npy"):
        least = 2 if path.lower().endswith((".mtx", ".mtx.gz")) else 1
        if tensor.ndim < least:
            tensor = _as_dense(tensor).reshape((-1, 1)[:least])
        making.write(path, _as_sparse(tensor))
        return
    array = _as_dense(tensor)
    with replacing(path) as file:
        np.save(file, array.view(_npy_type(array.dtype)))


def as_text(result: object) -> str:
    return repr(result) if isinstance(result, Tensor) else str(np.asarray(result))


def format_name(operand: OperandType) -> str:
    described = Format.of(operand.format)
    return f"{formats.spelling_of(described)} ({described.index_bits}-bit indices)"


def _npy_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The format has no names for the types of ml_dtypes, so it holds them as bytes."""
    return dtype if dtype.type.__module__ == "numpy" else np.dtype(f"V{dtype.itemsize}")


def _read_npy(path: str, dtype: np.dtype[Any]) -> Array:
    with open(path, "rb") as file:
        try:
            array = np.lib.format.read_array(file, allow_pickle=False)
        except ValueError as error:
            raise ValueError(f"{path} is not a .npy file of numbers: {error}") from None
    if array.dtype == _npy_type(dtype):
        return array.view(dtype)
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _fitted(tensor: Tensor, path: str, expected: OperandType) -> Tensor:
    """A vector is a .mtx file of one column or row, and a .tns file may not state its shape."""
    coords, values = tensor.to_coo()
    shape = tensor.shape
    if len(expected.shape) == 1 and len(shape) == 2 and 1 in shape:
        coords, shape = coords.sum(axis=1, keepdims=True), (shape[0] * shape[1],)
    elif len(expected.shape) == len(shape) and path.lower().endswith((".tns", ".tns.gz")):
        shape = tuple(
            max(seen, size or 0) for seen, size in zip(shape, expected.shape, strict=True)
        )
    return tensor if shape == tensor.shape else making.from_coo(coords, values, shape, "coo")


def _number(text: str) -> object:
    for convert in (int, float, complex, lambda word: ["false", "true"].index(word.lower()) == 1):
        try:
            return convert(text)
        except ValueError:
            continue
    raise ValueError(f"the input {text} is not a number, and as a file it {_EXPECTED}")


def _as_dense(tensor: Array | Tensor) -> Array:
    return np.asarray(tensor.to_dense()) if isinstance(tensor, Tensor) else tensor


def _as_sparse(tensor: Array | Tensor) -> Tensor:
    if isinstance(tensor, Tensor):
        return tensor
    stored = tensor != 0
    return making.from_coo(np.argwhere(stored), tensor[stored], tensor.shape, "coo")
