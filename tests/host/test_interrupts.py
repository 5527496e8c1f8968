"""Ctrl-C at any moment, and a compiler that is killed, hangs or loses its host."""

import contextlib
import ctypes
import itertools
import os
import resource
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
from hosts import (
    SWEEP,
    A,
    at_steps,
    check_adder,
    check_all,
    check_dense,
    check_gradient,
    check_sparse,
    check_traced,
    children,
    descriptors,
    entries,
    fork,
    isolated,
    wait_for,
)

import einloom as el
from einloom import _operations

# Seconds of compiling, so that a test can always catch the compiler at it.
LONG = "\n".join(
    f"""func.func @f{n}(%x: tensor<{n}x{n}xf32>) -> tensor<{n}x{n}xf32> {{
      %y = linalg.matmul ins(%x, %x : tensor<{n}x{n}xf32>, tensor<{n}x{n}xf32>)
        outs(%x : tensor<{n}x{n}xf32>) -> tensor<{n}x{n}xf32>
      return %y : tensor<{n}x{n}xf32>
    }}"""
    for n in range(100, 400)
)


def running_compiler(host="self"):
    """Waits until the host's compiler has set itself up."""
    (compiler,) = wait_for(lambda: children(host))
    wait_for(lambda: Path(f"/proc/{compiler}/oom_score_adj").read_text() == "1000\n")
    return compiler


@contextlib.contextmanager
def leaving_nothing(meddle):
    """`meddle(compiler)` runs on another thread. Afterwards, the next call works."""
    resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)
    before = descriptors()
    meddler = threading.Thread(target=lambda: meddle(running_compiler()))
    meddler.start()
    yield
    meddler.join()
    assert (children(), os.listdir(), descriptors()) == ([], [], before)
    check_adder(1)
    assert len(entries()) == 1


@pytest.mark.parametrize("hangs", [False, True])
@isolated
def test_ctrl_c_during_a_compilation(hangs):
    def press(compiler):
        if hangs:
            os.kill(compiler, signal.SIGSTOP)
        os.killpg(0, signal.SIGINT)  # as a terminal does

    signal.signal(signal.SIGINT, signal.default_int_handler)
    with leaving_nothing(press), pytest.raises(KeyboardInterrupt):
        el.compile(LONG)


@pytest.mark.parametrize(
    ("name", "sigchld"), [("SIGKILL", "SIG_DFL"), ("SIGSEGV", "SIG_DFL"), ("SIGTERM", "SIG_IGN")]
)
@isolated
def test_a_compiler_that_is_killed(name, sigchld):
    signal.signal(signal.SIGCHLD, getattr(signal, sigchld))
    with (
        leaving_nothing(lambda compiler: os.kill(compiler, getattr(signal, name))),
        pytest.raises(el.CompileError, match="the compiler crashed"),
    ):
        el.compile(LONG)


@isolated(_EINLOOM_TIMEOUT_MS="2000")
def test_a_compiler_that_hangs():
    with leaving_nothing(lambda compiler: os.kill(compiler, signal.SIGSTOP)):
        with pytest.raises(el.CompileError, match="stopped after 2 seconds"):
            el.compile(LONG)
        del os.environ["_EINLOOM_TIMEOUT_MS"]


@isolated
def test_the_compiler_ends_with_its_host():
    set_child_subreaper = 36  # An orphan then becomes a child of this process.
    ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0)
    fork(lambda: el.compile(LONG))
    (host,) = children()
    compiler = running_compiler(host)
    os.kill(host, signal.SIGKILL)
    os.waitpid(host, 0)
    assert os.waitstatus_to_exitcode(os.waitpid(compiler, 0)[1]) == -signal.SIGKILL
    assert os.listdir() == []


@isolated
def test_a_signal_handler_may_ask_for_the_kernel_that_is_being_compiled():
    handled = []

    def handler(*_):
        handled.append(check_dense())

    def hold():
        compiler = running_compiler()
        os.kill(compiler, signal.SIGSTOP)
        os.kill(os.getpid(), signal.SIGUSR1)
        wait_for(lambda: handled)
        os.kill(compiler, signal.SIGCONT)

    signal.signal(signal.SIGUSR1, handler)
    threading.Thread(target=hold, daemon=True).start()
    check_dense()
    assert handled


@isolated
def test_a_storm_of_signals_interrupts_nothing():
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 1e-3, 1e-3)
    check_all()
    signal.setitimer(signal.ITIMER_REAL, 0)


@isolated
def test_ctrl_c_during_a_kernel_waits_for_its_end():
    x, out = np.ones((1000, 1000), "float32"), np.zeros((1000, 1000), "float32")
    el.matmul(x, x, out=out)
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    out[:] = 0
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_PROF, 0.005)
        while True:
            el.matmul(x, x, out=out)
    assert out.min() == out.max()
    check_dense()


def places(action):
    """The lines of the package that `action` runs, in the order of their first turns."""
    found = {}
    with at_steps(lambda frame: found.setdefault((frame.f_code.co_filename, frame.f_lineno))):
        action()
    return list(found)


def interrupt_at(is_chosen, action):
    def step(frame):
        if is_chosen(frame):
            raise KeyboardInterrupt

    with contextlib.suppress(KeyboardInterrupt), at_steps(step):
        action()


@isolated
def test_ctrl_c_at_any_line_of_a_first_call():
    function = None

    def first_calls():
        _operations.forget()
        check_dense()
        assert (function(A) == A * A + 1).all()

    def prepare():
        nonlocal function
        function = el.jit(lambda x: x * A + 1)

    prepare(), first_calls(), prepare()
    for index, place in enumerate(places(first_calls)):
        # Lines that undo something matter most.
        text = Path(place[0]).read_text().splitlines()[place[1] - 1]
        if SWEEP > 1 or index % 16 == 0 or any(x in text for x in ("reset", "set(", ".pop(")):
            prepare()
            interrupt_at(lambda f, at=place: (f.f_code.co_filename, f.f_lineno) == at, first_calls)
            try:
                first_calls()
            except Exception as error:
                raise AssertionError(f"after an interrupt at {place}") from error


@isolated
def test_ctrl_c_while_a_part_is_imported():
    def action():
        check_dense(), check_traced(), check_sparse(), check_gradient()

    def child(nth):
        lines = itertools.count()
        interrupt_at(lambda f: f.f_code.co_name == "<module>" and next(lines) == nth, action)
        action()

    for nth in range(10, 2000, 250 // SWEEP):
        fork(lambda: child(nth))()  # noqa: B023
