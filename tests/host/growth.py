"""Jobs that come in any size, and what they cost.

`python tests/host/growth.py [JOB...]` measures each at its usual size and at ten times that.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from hosts import children, status_bytes

import einloom as el

X = np.linspace(0, 1, 64 * 64, dtype="float32").reshape(64, 64) / 64
MB = 10**6


def repeated(step):
    """A job that traces `step(xp, x, i)` many times over."""

    def prepare(count, folder):
        def program(x, xp=el):
            for i in range(count):
                x = step(xp, x, i)
            return x

        return lambda: el.jit(program)(X), program(X, np)

    return prepare


def layer(xp, x, i):
    y = x @ X
    y = xp.exp(y - xp.max(y, axis=1, keepdims=True))
    return y / xp.sum(y, axis=1, keepdims=True) + x * 0.5


def terms(count, folder):
    def program(x):
        return sum(x[i % 32 : i % 32 + 32] * float(i) for i in range(count))

    return lambda: el.jit(program)(X), program(X)


def operands(count, folder):
    arrays = [X + i for i in range(count)]
    return lambda: el.jit(lambda *xs: sum(xs))(*arrays), sum(arrays)


def results(count, folder):
    program = el.jit(lambda x: [x + float(i) for i in range(count)])
    return lambda: program(X)[-1], X + (count - 1)


def gradient(count, folder):
    def program(x):
        for _ in range(count):
            x = el.sin(x)
        return el.sum(x)

    x, slope = X, 1
    for _ in range(count):
        x, slope = np.sin(x), slope * np.cos(x)
    return lambda: el.grad(el.jit(program))(X), slope


def text(count, folder):
    type = "tensor<64x64xf32>"
    lines = [f"func.func @main(%0: {type}) -> {type} {{"]
    lines += [
        f"%{i + 1} = linalg.add ins(%{i}, %0 : {type}, {type}) outs(%0 : {type}) -> {type}"
        for i in range(count)
    ]
    source = "\n".join([*lines, f"return %{count} : {type}", "}"])
    return lambda: el.compile(source)["main"](X), X * (count + 1)


def constant(megabytes, folder):
    table = np.ones(megabytes * MB, "int8")
    table[-1] = 7
    places = np.array([0, table.size - 1])
    return lambda: el.jit(lambda i: el.take(table, i))(places), [1, 7]


def weights(megabytes, folder):
    w = np.ones((1000, megabytes * MB // 4000), "float32")
    return lambda: el.jit(lambda x: x @ w)(np.ones((32, 1000), "float32"))[-1, -1], 1000


def matrix_file(megabytes, folder):
    path, block = Path(folder, "matrix.mtx"), 50_000  # lines of 20 bytes
    rows = "".join(f"{100_000 + i * 7919 % block} COLUMN 0.125\n" for i in range(block))
    with path.open("w") as file:
        file.write("%%MatrixMarket matrix coordinate real general\n")
        file.write(f"200000 200000 {megabytes * block}\n")
        file.writelines(rows.replace("COLUMN", str(100_000 + j)) for j in range(megabytes))
    return lambda: el.sparse.read(path, format="csr").nnz, megabytes * block


# Each with its usual size. It gives what is to be measured, and what that should return.
JOBS = {
    "elementwise": (repeated(lambda xp, x, i: x * 0.5 + 1 / (i + 1)), 100),
    "diamonds": (repeated(lambda xp, x, i: xp.abs(x - 1 / (i + 1)) * 0.5 + x * 0.25), 100),
    "matmuls": (repeated(lambda xp, x, i: x @ x.T * 0.01 + 1 / (i + 2)), 30),
    "layers": (repeated(layer), 12),
    "terms": (terms, 100),
    "operands": (operands, 25),
    "results": (results, 25),
    "gradient": (gradient, 50),
    "text": (text, 100),
    "constant": (constant, 220),
    "weights": (weights, 100),
    "matrix_file": (matrix_file, 20),
}


class Cost(NamedTuple):
    """CPU seconds and peak megabytes. The host's are on top of what it had used before."""

    host_seconds: float
    compiler_seconds: float
    host_megabytes: float
    compiler_megabytes: float


def run_here(job, size, folder):
    el.jit(lambda x: x)  # loads the tracer
    action, expected = JOBS[job][0](size, folder)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    resident, before = status_bytes("VmRSS"), os.times()
    result = action()
    peak, after = status_bytes("VmHWM"), os.times()
    np.testing.assert_allclose(result, expected, rtol=1e-3, atol=1e-6)
    return (
        sum(after[:2]) - sum(before[:2]),
        sum(after[2:4]) - sum(before[2:4]),
        (peak - resident) / MB,
    )


def compiler_peak(host):
    """It is sampled, since the figure that a child leaves includes its parent's memory."""
    for child in children(host):
        with contextlib.suppress(OSError, IndexError):
            if Path(f"/proc/{child}/comm").read_text() == "einloom-compile\n":
                return status_bytes("VmHWM", child)
    return 0


def measure(job, size):
    """The cost of a first call, in a new process with an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        script = f"import growth; print(*growth.run_here({job!r}, {size}, {folder!r}))"
        environment = os.environ | {"EINLOOM_CACHE_DIR": folder, "EINLOOM_NUM_THREADS": "1"}
        environment.pop("_EINLOOM_VERIFY", None)
        environment["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), *sys.path])
        command, peak = [sys.executable, "-c", script], 0
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as host:
            while host.poll() is None:
                peak = max(peak, compiler_peak(host.pid))
                time.sleep(0.01)
            assert host.returncode == 0
            return Cost(*map(float, host.stdout.read().split()), peak / MB)


if __name__ == "__main__":
    print("job", "size", *Cost._fields)
    for job in sys.argv[1:] or JOBS:
        for size in JOBS[job][1], 10 * JOBS[job][1]:
            print(job, size, *(f"{x:.2f}" for x in measure(job, size)), flush=True)
