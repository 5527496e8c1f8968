"""Fixtures that control the environment in which kernels are compiled."""

import os
import subprocess
import sys
import textwrap

import pytest

import einloom as el
from einloom import _operations


@pytest.fixture(scope="session", autouse=True)
def _session_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EINLOOM_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("_EINLOOM_VERIFY", "1")  # checks the IR after every pass
        patch.delenv("EINLOOM_REFERENCE", raising=False)
        yield


@pytest.fixture
def configure(monkeypatch):
    """Gives a function that forgets every call so far and picks the next ones' lowering."""

    def apply(*, reference=False, tiles=""):
        monkeypatch.setenv("EINLOOM_REFERENCE", str(int(reference)))
        monkeypatch.setenv("_EINLOOM_TILES", tiles)
        _operations.forget()

    apply()
    yield apply
    _operations.forget()


@pytest.fixture(params=["tuned", "reference"])
def lowering(request, configure):
    """Runs a test on the tuned generators, and again on plain loops."""
    configure(reference=request.param == "reference")


@pytest.fixture
def compiles(configure, monkeypatch, tmp_path):
    """Empties the caches, and gives a function that counts the compilations since."""
    monkeypatch.setenv("EINLOOM_CACHE_DIR", str(tmp_path / "cache"))
    before = el.cache_info().compiles
    return lambda: el.cache_info().compiles - before


@pytest.fixture
def threads():
    """Gives `set_num_threads`, and restores the count afterwards."""
    before = el.get_num_threads()
    yield el.set_num_threads
    el.set_num_threads(before)


@pytest.fixture
def run_python():
    """Gives a function that runs a script in a new process and returns what it printed."""

    def run(script, **environment):
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script)],
            env=os.environ | {name: str(value) for name, value in environment.items()},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
