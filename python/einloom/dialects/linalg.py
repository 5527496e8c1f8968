"""The `linalg` dialect: structured ops on tensors. A named op comes with its body."""

from ._ods_common import Generated as _Generated

__getattr__ = _Generated(globals()).lookup
