"""The wheel, and pip from a git URL, each used from outside the checkout."""

import os
import re
import sys
import venv
import zipfile
from pathlib import Path

import pytest
from installed import ROOT, SYSTEM_LIBRARY, check_examples, needed_by, run, save_module

MAIN_JOB = Path(__file__).with_name("main_job.py").read_text()


def pip(*arguments):
    # With the build folder on its path, Python would find that package first.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    run(sys.executable, "-m", "pip", *arguments, env=environment)


def install(requirement, folder):
    """Returns the Python of a new environment that holds `requirement`."""
    venv.create(folder, symlinks=True)
    python = folder / "bin" / "python"
    pip("--python", python, "install", requirement)
    return python


def run_main_job(python, folder, prelude=""):
    # No tool is within reach.
    environment = {"PATH": str(folder), "HOME": str(folder)}
    return run(python, "-I", "-c", prelude + MAIN_JOB, cwd=folder, env=environment)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    pip("wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, ROOT)
    (built,) = folder.glob("einloom-*.whl")
    return built


@pytest.fixture(scope="module")
def python(wheel, tmp_path_factory):
    return install(wheel, tmp_path_factory.mktemp("from wheel"))


def test_the_wheel_is_small_and_holds_its_licences(wheel):
    assert wheel.stat().st_size < 60e6
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert all(re.match(r"einloom(/|-.*\.dist-info/)", name) for name in names)
    notices = {Path(name).stem for name in names if "/licenses/third_party/" in name}
    assert notices >= {"llvm", "onetbb", "xxhash", "zlib", "zstd"}
    assert notices >= {"pybind11", "numpy", "dlpack", "xla"}


def test_the_wheel_needs_only_the_systems_c_and_cpp_libraries(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    files = (path for path in tmp_path.rglob("*") if path.is_file())
    binaries = {path.name: path for path in files if path.read_bytes().startswith(b"\x7fELF")}
    assert "einloom-compile" in binaries
    for name, path in binaries.items():
        description = run("readelf", "--dynamic", "--sections", "--wide", path)
        assert ".symtab" not in description, f"{name} is not stripped"
        assert set(re.findall(r"R(?:UN)?PATH.*\[(.*)\]", description)) <= {"$ORIGIN", "$ORIGIN/lib"}
        for needed in needed_by(path):
            assert SYSTEM_LIBRARY.match(needed) or needed in binaries, f"{name} needs {needed}"


def test_the_wheel_runs_the_main_job(python, tmp_path):
    mapped = run_main_job(python, tmp_path)
    assert "libeinloom_tbb" in mapped
    assert not re.search(r"/libtbb\.so|/libLLVM|/libMLIR", mapped)
    assert len(list((tmp_path / ".cache" / "einloom").iterdir())) == 2


def test_the_wheel_serves_c_and_cpp_projects(python, tmp_path):
    environment = {"HOME": str(tmp_path)}
    cmake_dir = run(python.with_name("einloom"), "config", "--cmake-dir", env=environment)
    module = save_module(python, tmp_path / "walk.loom", env=environment)
    check_examples(cmake_dir.rstrip("\n"), module, tmp_path)


def test_the_readme_shows_what_the_wheel_does(python, tmp_path):
    (session,) = re.findall(r"```pycon\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    (tmp_path / "session.txt").write_text(session)
    run(python, "-I", "-m", "doctest", "session.txt", cwd=tmp_path, env={"HOME": str(tmp_path)})


@pytest.mark.parametrize("mode", ["RTLD_LOCAL", "RTLD_GLOBAL"])
def test_the_wheel_runs_beside_another_onetbb(python, tmp_path, mode):
    prelude = f"import ctypes; ctypes.CDLL('libtbb.so.12', ctypes.{mode})\n"
    mapped = run_main_job(python, tmp_path, prelude)
    assert "libeinloom_tbb" in mapped and "/libtbb.so" in mapped


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_pip_installs_from_a_git_url(tmp_path):
    python = install(f"git+{ROOT.as_uri()}", tmp_path / "environment")
    assert str(tmp_path / "environment") in run_main_job(python, tmp_path)
