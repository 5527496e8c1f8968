"""Runs a test as a host process of its own, and looks at what that process holds."""

import contextlib
import functools
import os
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

import numpy as np
import pytest

import einloom as el

# It ends only a test that has hung.
PATIENCE = 600

# EINLOOM_TEST_SWEEP=10 makes the tests that sample take ten times as many samples.
SWEEP = int(os.environ.get("EINLOOM_TEST_SWEEP", "1"))

MIB = 1 << 20
OWN_MOUNTS = ("unshare", "--map-root-user", "--mount")


def isolated(test=None, *, under=(), **environment):
    """The test runs in a new interpreter, in an empty folder, with its cache in `cache`."""
    if test is None:
        return functools.partial(isolated, under=under, **environment)

    @functools.wraps(test)
    def run(**parameters):
        if under and subprocess.run([*under, "true"], capture_output=True).returncode:
            pytest.skip(f"{' '.join(under)} is not allowed here")
        script = f"import {test.__module__} as m; m.{test.__name__}.__wrapped__(**{parameters})"
        path = os.pathsep.join([str(Path(__file__).parent), *filter(None, sys.path)])
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
            settings = {"PYTHONPATH": path, "EINLOOM_CACHE_DIR": f"{folder}/cache"}
            settings |= {"OPENBLAS_NUM_THREADS": "1", "EINLOOM_NUM_THREADS": "4"}
            host = subprocess.Popen(
                [*under, sys.executable, "-X", "faulthandler", "-c", script],
                cwd=folder,
                env=os.environ | settings | environment,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                host.wait(PATIENCE)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(host.pid, signal.SIGKILL)
            output.seek(0)
            if host.returncode != 0:
                pytest.fail(f"status {host.returncode}:\n{output.read()}", pytrace=False)

    return run


def fork(action):
    """Starts a child that does `action`, and gives a function that asserts its success."""
    if (child := os.fork()) == 0:
        try:
            signal.alarm(PATIENCE // 5)
            action()
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)

    def join():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status == 0, f"the child ended with {status}"

    return join


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE / 5
    while not (answer := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return answer


def mount(*arguments):
    subprocess.run(["mount", *arguments], check=True)


def children(process="self"):
    found = []
    for listing in Path(f"/proc/{process}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            found += map(int, listing.read_text().split())
    return found


def status_bytes(field, process="self"):
    text = Path(f"/proc/{process}/status").read_text()
    return int(text.split(f"{field}:")[1].split()[0]) * 1024


def descriptors():
    return len(os.listdir("/proc/self/fd"))


def entries():
    return sorted(Path("cache").glob("*"))


def adder(number, size=4):
    """MLIR text that no other number gives."""
    return f"""
        func.func @main(%x: tensor<{size}xi32>) -> tensor<{size}xi32> {{
          %c = arith.constant dense<{number}> : tensor<{size}xi32>
          %y = arith.addi %x, %c : tensor<{size}xi32>
          return %y : tensor<{size}xi32>
        }}"""


def check_adder(number):
    """Compiles or loads a kernel, runs it and drops it."""
    result = el.compile(adder(number))["main"](np.arange(4, dtype="int32"))
    assert result.tolist() == [number + i for i in range(4)]


# Large enough for several threads. Its sums are exact.
A = np.random.default_rng(0).integers(-3, 4, (160, 160)).astype("float32")
SQUARE = A @ A


def check_dense():
    assert (el.matmul(A, A) == SQUARE).all()


def check_traced():
    assert (el.jit(lambda x: el.maximum(x @ A, 0))(A) == np.maximum(SQUARE, 0)).all()


def check_sparse():
    sparse = el.sparse.from_coo(np.argwhere(A)[::-1], A[A != 0][::-1], A.shape, format="csr")
    assert (el.matmul(sparse, A) == SQUARE).all()


def check_gradient():
    assert (el.grad(el.jit(lambda x: el.sum(x * x)))(A) == 2 * A).all()


def check_all():
    check_dense(), check_traced(), check_sparse(), check_adder(1)


@contextlib.contextmanager
def at_steps(step):
    """Calls `step(frame)` before each line of the package that this thread runs."""
    package = os.path.dirname(el.__file__)

    def trace(frame, event, argument):
        if not frame.f_code.co_filename.startswith(package):
            return None
        if event == "line":
            step(frame)
        return trace

    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(None)
