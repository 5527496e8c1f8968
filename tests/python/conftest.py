"""Fixtures that control the environment in which kernels are compiled."""

import pytest

import einloom as el
from einloom import _operations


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
