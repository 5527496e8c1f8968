"""The peak memory of a process that loads one saved model and runs it, and does nothing else.

python -m benchmarks.footprint MODEL ARGUMENTS.npz
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import THREADS, machine

# ONNX Runtime plans its memory from the first call, and uses the plan from the second on.
CALLS = 3


def load(path: Path) -> Callable[..., Any]:
    """The function in a module of Einloom's or an ONNX file. Only its own library is imported."""
    if path.suffix == ".loom":
        import einloom as el

        el.set_num_threads(THREADS)
        return el.load(path)["main"]
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]
    return lambda *arrays: session.run(None, dict(zip(names, arrays, strict=True)))[0]


def peak(model: Path, arguments: Sequence[NDArray[Any]]) -> int:
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, *arguments)
        return int(subprocess.check_output([sys.executable, "-m", __name__, model, file.name]))


if __name__ == "__main__":
    function, arrays = load(Path(sys.argv[1])), list(np.load(sys.argv[2]).values())
    for _ in range(CALLS):
        function(*arrays)
    print(machine.peak_memory())
