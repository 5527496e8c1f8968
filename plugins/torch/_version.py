"""Importing this fails, with the reason, unless a recent enough PyTorch is installed."""

import re

# The first release whose stable C ABI lends its threads.
OLDEST = (2, 10)

_NEED = "einloom.torch needs PyTorch {}.{} or later".format(*OLDEST)

try:
    import torch
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    raise ModuleNotFoundError(
        f"{_NEED}, which is not installed; run `pip install torch`", name="torch"
    ) from None

if tuple(map(int, re.findall(r"\d+", torch.__version__)[:2])) < OLDEST:
    raise ImportError(
        f"{_NEED}, but {torch.__version__} is installed; run `pip install --upgrade torch`"
    )
