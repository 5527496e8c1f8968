"""`cmake --install`, and the runtime built alone for another CPU."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest
from installed import (
    RING_WALKS,
    ROOT,
    SYSTEM_LIBRARY,
    build_example,
    check_examples,
    needed_by,
    run,
    save_module,
)

from einloom import _core

BUILD = Path(_core.__file__).parents[2]
LIBRARIES = ["libeinloom_runtime.so", "libeinloom_runtime.a"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved."""
    folder = tmp_path_factory.mktemp("installed")
    for component in ("libraries", "compiler"):
        run("cmake", "--install", BUILD, "--prefix", folder / "first", "--component", component)
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return save_module(sys.executable, tmp_path_factory.mktemp("module") / "walk.loom")


def test_the_examples_build_and_run(prefix, module, tmp_path):
    check_examples(prefix / "lib/cmake/einloom", module, tmp_path)


def test_pkg_config_gives_the_flags_for_c99(prefix, module, tmp_path):
    environment = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "einloom", env=environment))
    headers = [f"-include{header}" for header in prefix.glob("include/einloom/*.h")]
    source, program = ROOT / "examples/c/walk.c", tmp_path / "walk"
    run("gcc", "-std=c99", "-pedantic-errors", *headers, source, *flags, "-o", program)
    assert run(program, module, "2", env={}).splitlines() == RING_WALKS


def test_nothing_installed_names_the_places_that_it_came_from(prefix):
    for path in [*prefix.glob("lib/cmake/einloom/*"), *prefix.glob("lib/pkgconfig/*")]:
        assert str(ROOT) not in path.read_text()
    for library in prefix.glob("lib/*.so"):
        assert str(ROOT) not in run("readelf", "--dynamic", library)


@pytest.mark.parametrize("name", LIBRARIES)
def test_the_runtime_is_under_a_megabyte(prefix, tmp_path, name):
    run("strip", "--strip-unneeded", prefix / "lib" / name, "-o", tmp_path / name)
    assert (tmp_path / name).stat().st_size < 1e6


@pytest.mark.parametrize("name", [*LIBRARIES, "libeinloom_io.so", "libeinloom_jit.so"])
def test_only_the_c_api_is_exported(prefix, name):
    table = "--dynamic" if name.endswith(".so") else "--extern-only"
    exported = run("nm", table, "--defined-only", "--just-symbols", prefix / "lib" / name).split()
    headers = "".join(path.read_text() for path in prefix.glob("include/einloom/*.h"))
    assert exported
    assert [symbol for symbol in exported if f"{symbol}(" not in headers] == []


def test_the_runtime_needs_only_onetbb_and_the_systems_libraries(prefix):
    needed = needed_by(prefix / "lib/libeinloom_runtime.so")
    assert [name for name in needed if not SYSTEM_LIBRARY.match(name)] == ["libtbb.so.12"]


@pytest.mark.skipif(
    not (shutil.which("aarch64-linux-gnu-g++") and shutil.which("qemu-aarch64")),
    reason="needs g++-aarch64-linux-gnu and qemu-user",
)
def test_the_runtime_builds_alone_for_aarch64_and_runs_the_c_example(tmp_path):
    toolchain = f"--toolchain={ROOT}/cmake/aarch64-linux-gnu.cmake"
    without = [f"-DEINLOOM_{part}=OFF" for part in ("COMPILER", "TESTS", "TBB", "IO")]
    # As deep as build/dev, so that ccache knows it again. Unoptimised, it builds twice as fast.
    build = ROOT / "build/aarch64"
    options = [toolchain, *without, "-DCMAKE_BUILD_TYPE=None"]
    run("cmake", "--fresh", "-S", ROOT, "-B", build, "-GNinja", *options)
    assert "LLVM" not in (build / "CMakeCache.txt").read_text()
    run("cmake", "--build", build, "--parallel", "2")
    run("cmake", "--install", build, "--prefix", tmp_path / "prefix")

    c = build_example("c", tmp_path, toolchain, f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix")
    module = save_module(sys.executable, tmp_path / "walk.loom", "aarch64")
    for program in ("walk", "walk-static"):
        printed = run("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", c / program, module, "2")
        assert printed.splitlines() == RING_WALKS
