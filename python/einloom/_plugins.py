"""Finds the plugin of a framework, and hands it the calls that only it can serve.

A plugin is an entry point of the group `einloom.plugins`, under its framework's name. It is
called as `plugin(function, args, kwargs)`, with a function of `jit` or of a module.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

_GROUP = "einloom.plugins"

Plugin = Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]


class Detour(NamedTuple):
    """What the extension gives for a call with an operand that is more than its memory."""

    framework: str | None  # None for a composite, which `jit` takes apart
    refusal: Exception  # why the call cannot be made directly

    def __call__(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self.framework is None and hasattr(function, "lower"):
            return function(*args, **kwargs)
        if self.framework is None or (plugin := find(self.framework)) is None:
            raise self.refusal
        return plugin(function, args, kwargs)


@functools.cache
def find(framework: str) -> Plugin | None:
    """Import the framework's plugin, if one is installed."""
    from importlib.metadata import entry_points  # which takes longer to import than Einloom

    entries = entry_points(group=_GROUP, name=framework)
    return next((entry.load() for entry in entries), None)
