"""Says so plainly if JAX is missing or too old."""

import importlib

# The handlers are built with the headers of this release, which older ones reject.
_OLDEST = (0, 10)


def check() -> None:
    needed = f"einloom.jax needs JAX {'.'.join(map(str, _OLDEST))} or later"
    try:
        version: str = importlib.import_module("jax").__version__
    except ImportError as error:
        raise ImportError(f"{needed}, which cannot be imported: {error}", name="jax") from error
    if tuple(int(part) for part in version.split(".")[:2]) < _OLDEST:
        raise ImportError(f"{needed}, but {version} is installed", name="jax")
