"""What keeps a child of `fork` from waiting for a thread that it does not have."""

import importlib._bootstrap
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property as cached_property
else:

    class cached_property:
        """That of `functools`, without the lock that it has for all instances."""

        def __init__(self, compute: Callable[[Any], Any]) -> None:
            self._compute = compute
            self.__doc__ = compute.__doc__

        def __get__(self, instance: object, owner: type | None = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


# Python keeps a lock for each module that is being imported, and a child inherits it locked.
# Most of the package is imported at its first use, which may be on any thread.
_imports: Any = importlib._bootstrap


def _being_imported() -> set[str]:
    return {name for name in list(_imports._module_locks) if name.partition(".")[0] == "einloom"}


def _finish_imports() -> None:
    awaited: set[str] = set()
    while names := _being_imported() - awaited:
        for name in names:
            _imports._lock_unlock_module(name)
        awaited |= names


def _drop_import_locks() -> None:
    """Those of imports that began in the instant before the fork."""
    for name in _being_imported():
        del _imports._module_locks[name]


os.register_at_fork(before=_finish_imports, after_in_child=_drop_import_locks)
