"""Sparse tensors as PyTorch sees them: a vector of values, and the index arrays of a pattern.

An operator gets only the arrays. It finds the pattern that owns them by their addresses, so that
a call neither checks them again nor loses what the runtime has derived from them.
"""

import base64
import pickle
import weakref
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

import torch
from torch.utils import _pytree as pytree
from torch.utils.weak import WeakIdKeyDictionary

from .._dtypes import numpy_dtype
from .._sparse.formats import Format
from .._sparse.pattern import LIVE, OBSERVERS, Pattern
from .._sparse.tensor import Tensor
from . import _state


class Indices(NamedTuple):
    """A pattern inside a graph, where its arrays may be fake and its sizes symbolic."""

    format: Format
    shape: tuple[Any, ...]
    nnz: Any
    arrays: tuple[torch.Tensor, ...]


_owners = weakref.WeakValueDictionary[Hashable, Pattern]()

# Patterns of arrays that no pattern owns, such as a loaded program's, under their last array.
_assembled: Any = WeakIdKeyDictionary()


def _adopt(pattern: Pattern) -> None:
    """Give the pattern views of its arrays as tensors."""
    if "torch" in pattern.cache:
        return
    with _state.unobserved(), torch.inference_mode(False):
        arrays = pattern.cache["torch"] = tuple(map(torch.from_numpy, pattern.arrays))
    _owners[_key(Indices(pattern.format, pattern.shape, pattern.nnz, arrays))] = pattern


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def adopt_every_pattern() -> bool:
    """Dynamo can read those views but not make them, so once it asks, each pattern gets them.

    They take longer than a small sparse result does, which is why that waits until now.
    """
    if _adopt not in OBSERVERS:
        OBSERVERS.append(_adopt)
        for pattern in list(LIVE.values()):
            _adopt(pattern)
    return True


def indices_of(pattern: Pattern | Indices) -> Indices:
    if isinstance(pattern, Indices):
        return pattern
    _adopt(pattern)
    arrays = tuple(map(_state.as_constant, pattern.cache["torch"]))
    return Indices(pattern.format, pattern.shape, pattern.nnz, arrays)


def pattern_of(indices: Pattern | Indices) -> Pattern:
    """The pattern that real arrays spell."""
    if isinstance(indices, Pattern):
        return indices
    key = _key(indices)
    return _owners.get(key) or _assemble(key, indices)


def without_values(pattern: Pattern, dtype: str) -> Tensor:
    """What a program takes as a pattern: a tensor whose values it never reads."""
    if (key := ("unread", dtype)) not in pattern.cache:
        pattern.cache[key] = np.empty(pattern.nnz, numpy_dtype(dtype))
    return Tensor._of(pattern, pattern.cache[key])


def _key(indices: Indices) -> Hashable:
    places = [(x.data_ptr(), x.numel()) for x in indices.arrays]
    return indices.format, indices.shape, *places


def _assemble(key: Hashable, indices: Indices) -> Pattern:
    """A checked copy, which is kept for as long as PyTorch says that the arrays are unchanged."""
    arrays = indices.arrays
    if not arrays or any(x.is_inference() for x in arrays):
        return Pattern.assemble(indices.format, indices.shape, arrays)
    state = key, [x._version for x in arrays]
    pattern: Pattern
    known, pattern = _assembled.get(arrays[-1], (None, None))
    if known != state:
        pattern = Pattern.assemble(indices.format, indices.shape, arrays)
        _assembled[arrays[-1]] = state, pattern
    return pattern


def _flatten(tensor: Tensor) -> tuple[list[Any], Pattern]:
    return [tensor.values], tensor._pattern


def _unflatten(leaves: Iterable[Any], pattern: Pattern) -> Tensor:
    return Tensor._of(pattern, *leaves)


def _flatten_with_keys(tensor: Tensor) -> tuple[list[Any], Pattern]:
    return [(pytree.GetAttrKey("values"), tensor.values)], tensor._pattern


# The values are the only leaf, because torch.func differentiates every leaf.
pytree.register_pytree_node(
    Tensor,
    _flatten,
    _unflatten,
    flatten_with_keys_fn=_flatten_with_keys,
    serialized_type_name="einloom.sparse.Tensor",
    to_dumpable_context=lambda pattern: base64.b64encode(pickle.dumps(pattern)).decode(),
    from_dumpable_context=lambda text: pickle.loads(base64.b64decode(text)),
)
