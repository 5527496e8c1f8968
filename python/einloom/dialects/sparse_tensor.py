"""The `sparse_tensor` dialect: ops on tensors with a sparse encoding."""

from ._ods_common import Generated as _Generated

__getattr__ = _Generated(globals()).lookup
