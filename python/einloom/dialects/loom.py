"""Einloom's own dialect: fused kernels, checks and parallel loops."""

from ._ods_common import Generated as _Generated

__getattr__ = _Generated(globals()).lookup
