"""`import einloom` stays quick, because it loads little, and it shows only what is meant."""

import ast
import importlib.util
import re
import types
from pathlib import Path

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


def sources():
    """Each file of the package and its plugins, after the name of the package that it is in."""
    root = Path(__file__).parents[2]
    for folder in (root / "python/einloom", root / "plugins"):
        for file in folder.rglob("*.py"):
            yield ".".join(("einloom", *file.relative_to(folder).parent.parts)), file


def imports(package, file):
    """The modules that a file's statements may load, in their order."""
    for node in sorted(
        ast.walk(ast.parse(file.read_text())), key=lambda n: getattr(n, "lineno", 0)
    ):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield (
                module := importlib.util.resolve_name(
                    "." * node.level + (node.module or ""), package
                )
            )
            yield from (f"{module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Constant) and re.fullmatch(r"einloom(\.\w+)+", str(node.value)):
            yield node.value


def test_a_package_that_imports_its_modules_is_imported_before_them():
    """Python locks a module before its package, and such a package takes the locks the other way.

    A thread that came in by each way would deadlock with the other.
    """
    eager = {
        package
        for package, file in sources()
        if file.name == "__init__.py"
        and any(name.startswith(f"{package}.") for name in imports(package, file))
    }
    assert {"einloom.ir", "einloom._array"} <= eager
    faults = []
    for package, file in sources():
        loaded = {each for each in eager if f"{package}.".startswith(f"{each}.")}
        for name in imports(package, file):
            loaded.add(name)
            faults += [
                f"{file} imports {name} before {each}"
                for each in eager - loaded
                if name.startswith(f"{each}.")
            ]
    assert not faults, "\n".join(faults)
