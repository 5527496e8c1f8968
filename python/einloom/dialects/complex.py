"""The `complex` dialect: arithmetic on complex numbers."""

from ._ods_common import Generated as _Generated

__getattr__ = _Generated(globals()).lookup
