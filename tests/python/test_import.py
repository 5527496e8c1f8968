"""`import einloom` stays quick, because it loads little, and it shows only what is meant."""

import types

import pytest

import einloom as el

# Each costs milliseconds, or far more.
HEAVY = {"torch", "jax", "scipy", "ml_dtypes", "importlib.metadata", "subprocess", "json"}
LAZY = {f"einloom.{name}" for name in ("_mlir", "_array", "_trace", "_transform", "_sparse", "ir")}


def test_the_import_loads_no_compiler_tracer_or_framework(run_python):
    added = run_python("""
        import sys, numpy
        before = set(sys.modules)
        import einloom
        print(*set(sys.modules) - before)
    """)
    assert "einloom._core" in added
    assert not set(added.split()) & (HEAVY | LAZY)


@pytest.mark.parametrize("name", ["", "ir", "linalg", "sparse"])
def test_no_public_name_is_an_import_that_leaked(name):
    package = getattr(el, name) if name else el
    public = [getattr(package, each) for each in dir(package) if not each.startswith("_")]
    modules = [each.__name__ for each in public if isinstance(each, types.ModuleType)]
    assert all(module.startswith("einloom.") and "._" not in module for module in modules)
    assert not [each for each in public if getattr(each, "__module__", "") == "typing"]
