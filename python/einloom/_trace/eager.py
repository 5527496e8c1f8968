"""`einsum`, `matmul` and `astype` as `jit` functions, for calls that take a detour."""

from .. import _core
from . import contractions
from .jit import Jit

einsum = Jit(contractions.einsum, builtin=True)
matmul = Jit(contractions.matmul, builtin=True)
astype = Jit(contractions.astype, builtin=True)

BY_BUILTIN = {_core.einsum: einsum, _core.matmul: matmul, _core.astype: astype}
