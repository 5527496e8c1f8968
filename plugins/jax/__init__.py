"""Einloom's functions as operations of JAX: `einloom.jax.op`."""

from ._version import check as _check

_check()

from ._op import op  # noqa: E402
from ._op import plain_call as _plain_call  # noqa: E402, F401

__all__ = ["op"]
