"""PyTorch's tensors, and all that they can be besides their memory.

Imported only once an operand is PyTorch's.
"""

from collections.abc import Callable
from typing import Any

import torch

from . import _core, _dlpack, _dtypes

_core.enable_torch(torch)

_NIBBLES = ("int4", "uint4")


def read(tensor: Any, role: str) -> tuple[_core.Tensor, Callable[[], object], bool]:
    """The tensor's values, what to call after writing them, and whether they are a copy."""
    _check_plain(tensor, role)
    dtype = _dtypes.as_dtype(tensor.dtype, f"{role}'s element type").name
    is_lazy = tensor.is_conj() or tensor.is_neg()
    resolved = tensor.resolve_conj().resolve_neg() if is_lazy else tensor
    if dtype in _NIBBLES:
        as_bytes = _dlpack.consume(resolved.view(torch.uint8), role)
        values = _core.bytes_as_nibbles(as_bytes, dtype == "int4")
    else:
        values = _dlpack.consume(resolved, role)
    if is_lazy:
        return values, lambda: tensor.copy_(resolved), True
    return values, lambda: torch.autograd.graph.increment_version(tensor), False


def wrap(result: _core.Tensor) -> Any:
    """A result as PyTorch's tensor, where the extension cannot make one."""
    if result.dtype.name not in _NIBBLES:
        return torch.from_dlpack(result)  # type: ignore[attr-defined]
    return torch.from_numpy(result.__array__().view("uint8")).view(
        getattr(torch, result.dtype.name)
    )


def unwrapped(indices: Any) -> Any:
    """`torch.func.grad` wraps every tensor that it sees made, though integers have no gradient."""
    while torch._C._functorch.is_gradtrackingtensor(indices):
        indices = torch._C._functorch.get_unwrapped(indices)
    return indices


def tracking(tensor: Any, role: str) -> BufferError | None:
    """Why only the plugin can take the tensor, if that is so."""
    if tensor.requires_grad and torch.is_grad_enabled():
        return _lost_gradient(role)
    if tensor.device.type != "cpu" or tensor.is_nested or tensor.layout != torch.strided:
        return None
    if not _has_storage(tensor):
        return BufferError(
            f"{role} has no memory of its own: it is a fake tensor, or one that a "
            "PyTorch transform or subclass wraps"
        )
    _, tangent = torch.autograd.forward_ad.unpack_dual(tensor)  # type: ignore[no-untyped-call]
    if tangent is not None:
        return BufferError(f"{role} carries a forward-mode gradient, which would be lost")
    return None


def _lost_gradient(role: str) -> BufferError:
    return BufferError(
        f"{role} requires a gradient, which would be lost; pass .detach() if none is needed"
    )


def _check_plain(tensor: Any, role: str) -> None:
    if tensor.requires_grad:
        raise _lost_gradient(role)
    if tensor.device.type != "cpu":
        raise BufferError(f"{role} is on the device {tensor.device}, but it must be on the CPU")
    if tensor.is_nested or tensor.layout != torch.strided:
        layout = "a nested layout" if tensor.is_nested else f"the layout {tensor.layout}"
        raise TypeError(f"{role} has {layout}, but a dense tensor was expected")
    if refusal := tracking(tensor, role):
        raise refusal
    if tensor.numel() > 0 and tensor.untyped_storage().nbytes() == 0:
        raise BufferError(f"{role} has no memory: its storage was freed")


def _has_storage(tensor: torch.Tensor) -> bool:
    try:
        storage = tensor.untyped_storage()
        return storage.device.type == "cpu" and (storage.nbytes() == 0 or storage.data_ptr() != 0)
    except RuntimeError:
        return False
