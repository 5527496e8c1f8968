"""Fixtures for every test that compiles kernels from Python."""

import os
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture(scope="session", autouse=True)
def _session_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EINLOOM_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("_EINLOOM_VERIFY", "1")  # checks the IR after every pass
        patch.delenv("EINLOOM_REFERENCE", raising=False)
        yield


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
