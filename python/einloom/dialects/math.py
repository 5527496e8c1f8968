"""The `math` dialect: functions of floats and integers."""

from ._ods_common import Generated as _Generated

__getattr__ = _Generated(globals()).lookup
