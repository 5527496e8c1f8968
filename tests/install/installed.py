"""What the tests of every kind of installation do with it."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SYSTEM_LIBRARY = re.compile(r"(libc|libm|libstdc\+\+|libgcc_s|ld-linux[\w-]*)\.so")

# What examples/c prints for two walks, whose first row is the same for one.
RING_WALKS = ["0.5 0.25 0 0.25", "0.25 0.5 0.25 0"]

# The cycle 1 -> 2 -> 3 -> 1.
CYCLE = "%%MatrixMarket matrix coordinate real general\n3 3 3\n2 1 1\n3 2 1\n1 3 1\n"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def needed_by(binary):
    return re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "--dynamic", binary))


def save_module(python, path, *targets, **options):
    run(python, ROOT / "examples/cpp/save_module.py", path, *targets, **options)
    return path


def build_example(name, folder, *options):
    """Builds examples/NAME as a project of its own, with no warning allowed."""
    strict = "-Wall -Wextra -Wpedantic -Werror"
    flags = [f"-DCMAKE_C_FLAGS={strict}", f"-DCMAKE_CXX_FLAGS={strict}"]
    run("cmake", "-S", ROOT / "examples" / name, "-B", folder / name, "-GNinja", *flags, *options)
    run("cmake", "--build", folder / name)
    return folder / name


def check_examples(cmake_dir, module, folder):
    """Builds both examples against an installation, and runs them with no tool within reach."""
    c, cpp = (build_example(name, folder, f"-Deinloom_DIR={cmake_dir}") for name in ("c", "cpp"))
    (folder / "cycle.mtx").write_text(CYCLE)

    def lines(*command):
        return run(*command, cwd=folder, env={"HOME": str(folder)}).splitlines()

    for program in ("walk", "walk-static"):
        assert lines(c / program, module, "1") == RING_WALKS[:1]
        assert lines(c / program, module, "2") == RING_WALKS
    assert "libeinloom_runtime.so" not in needed_by(c / "walk-static")
    assert lines(cpp / "walk", module, "cycle.mtx", "0") == ["0.25 0.5 0.25"]
    assert lines(cpp / "walk", module, "cycle.mtx", "2", "1") == ["0.5 0.25 0.25", "0.25 0.25 0.5"]
    assert lines(cpp / "compile") == ["3600 12960000", "-100 10000"]
    assert lines(cpp / "lend") == ["1024", "1024"]
