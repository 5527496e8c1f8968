"""Whether a call must go through PyTorch's dispatcher, which takes longer than a small kernel.

It need not if no mode, transform or subclass would see it on the way.
"""

import contextlib
from collections.abc import Iterable, Iterator

import torch
from torch._C import DispatchKey, DispatchKeySet
from torch._functorch.pyfunctorch import temporarily_clear_interpreter_stack
from torch.utils._python_dispatch import _disable_current_modes

from ._pool import changed_keys


def _bits(*keys: DispatchKey) -> int:
    bits = 0
    for key in keys:
        bits |= DispatchKeySet(key).raw_repr()
    return bits


# What any thread includes, and what any dense tensor on the CPU has.
_USUAL_IN_THREAD = _bits(DispatchKey.BackendSelect, DispatchKey.ADInplaceOrView)
_USUAL_IN_TENSOR = _bits(
    DispatchKey.CPU, DispatchKey.ADInplaceOrView, DispatchKey.AutogradCPU, DispatchKey.AutocastCPU
)

_included_keys = torch._C._dispatch_tls_local_include_set
_keys_of = torch._C._dispatch_keys


def _asked_keys() -> int:
    return _included_keys().raw_repr() & ~_USUAL_IN_THREAD


def _reads_keys_rightly() -> bool:
    """PyTorch does not promise the layout of the word that `changed_keys` reads."""
    with torch._C._IncludeDispatchKeyGuard(DispatchKey.Functionalize):
        return (changed_keys() or 0) & ~_USUAL_IN_THREAD == _asked_keys()


thread_keys = changed_keys if _reads_keys_rightly() else _asked_keys


def is_observed() -> bool:
    """Whether a mode, a transform or a tracer is active."""
    return bool((keys := thread_keys()) and keys & ~_USUAL_IN_THREAD)


def is_plain(tensor: torch.Tensor) -> bool:
    """Whether the tensor is its memory, apart from what autograd knows of it."""
    return not _keys_of(tensor).raw_repr() & ~_USUAL_IN_TENSOR


def can_bypass_dispatcher(arguments: Iterable[object]) -> bool:
    return not is_observed() and all(is_plain(x) for x in arguments if isinstance(x, torch.Tensor))


@contextlib.contextmanager
def unobserved() -> Iterator[None]:
    """Suspend modes and transforms, so that a kernel's constants and the like stay real."""
    if not is_observed():
        yield
        return
    with (
        torch._C.DisableTorchFunction(),
        _disable_current_modes(),
        temporarily_clear_interpreter_stack(),
    ):
        yield


def as_constant(tensor: torch.Tensor) -> torch.Tensor:
    """A real tensor that was made for a call, in a form that an active fake mode accepts."""
    mode = torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE)
    if mode is None or mode.allow_non_fake_inputs:
        return tensor
    lifted: torch.Tensor = torch.ops.aten.lift_fresh(tensor)
    return lifted
