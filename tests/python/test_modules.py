"""Saved modules: their variants and constants, and every way in which one is refused."""

import os
import pickle
import pty
import shutil
import struct
import subprocess
import sys

import numpy as np
import pytest
from arrays import assert_same, small

import einloom as el
from einloom import _core, _library

X, W = small((20, 256)), np.random.default_rng(0).integers(-3, 4, (256, 384)).astype("float32")


def lowered(function, *specs):
    function.__name__ = "main"
    return el.jit(function).lower(*specs)


def adding(number):
    return f"""func.func @main(%x: tensor<?xi32>) -> tensor<?xi32> {{
      %n = arith.constant {number} : i32
      %r = linalg.map ins(%x : tensor<?xi32>) outs(%x : tensor<?xi32>) (%e: i32, %old: i32) {{
        %sum = arith.addi %e, %n : i32
        linalg.yield %sum : i32
      }}
      return %r : tensor<?xi32>
    }}"""


def copies(module):
    """How many times the constants have the size of W, but for the padding of panels."""
    return round(module._library.image.contents()[2] / W.nbytes, 1)


@pytest.fixture(scope="module")
def layer():
    return el.compile(lowered(lambda x: el.maximum(x @ W, 0), el.Spec(("n", 256), el.float32)))


@pytest.fixture
def saved(layer, tmp_path):
    layer.save(tmp_path / "layer.loom")
    return tmp_path / "layer.loom"


def test_a_saved_module_takes_any_batch_and_strides_with_no_compiler(saved, monkeypatch):
    monkeypatch.setattr(_library, "COMPILER", "/absent")
    module = el.load(str(saved))
    assert list(module) == ["main"]
    for x in (X, X[:1], X[:0], X[::-2], np.asfortranarray(X)):
        assert_same(module["main"](x), np.maximum(x @ W, 0))
    with pytest.raises(ValueError, match="256"):
        module["main"](X[:, 1:])


def test_weights_are_mapped_from_the_file(saved):
    module = el.load(saved)
    with open("/proc/self/maps") as maps:
        assert str(saved) in maps.read()
    saved.unlink()
    assert_same(module["main"](X), np.maximum(X @ W, 0))


def test_a_weight_is_stored_once_in_the_form_that_is_read(layer):
    twin, scale = W.copy(), small((384,))
    assert copies(layer) == 1
    assert copies(el.compile(lowered(lambda x: (x @ W, -x @ twin), X))) == 1
    folded = el.compile(lowered(lambda x: x @ (W * scale), X))
    assert copies(folded) == 1
    assert_same(folded["main"](X), X @ (W * scale))


def test_an_empty_constant_takes_no_other_ones_place():
    empty, full = np.zeros((0, 3), "float32"), small((2, 3))
    results = el.compile(lowered(lambda x: (x + empty, x + full), full[0]))["main"](full[0])
    assert_same(results[0], empty)
    assert_same(results[1], full[0] + full)


def test_variants_share_equal_constants_and_the_best_is_taken(tmp_path):
    ir = lowered(lambda x: (x @ W, x[0, 0] + W), X)
    module = el.compile(ir, targets=["x86-64-v3-vnni", "x86-64", "x86-64-v3", "x86-64"])
    module.save(tmp_path / "m.loom")
    loaded = el.load(tmp_path / "m.loom")
    names = [name for name, _ in loaded._library.image.contents()[1]]
    assert names == ["x86-64", "x86-64-v3", "x86-64-v3-vnni"]
    # The two with AVX2 pack alike, and all three add the same unpacked array.
    assert copies(loaded) == 3
    runnable = [n for n in names if el.compile("module {}", targets=[n])._library.image.target]
    assert loaded._library.image.target == runnable[-1]
    assert_same(loaded["main"](X)[0], X @ W)
    assert_same(loaded["main"](X)[1], X[0, 0] + W)


def test_a_module_for_another_cpu_saves_but_does_not_run(tmp_path):
    module = el.compile(adding(1), targets=["aarch64"])
    assert list(module) == ["main"]
    module.save(tmp_path / "arm.loom")
    for use in (lambda: module["main"], lambda: el.load(tmp_path / "arm.loom")):
        with pytest.raises(ValueError, match="has code for aarch64, but this CPU is x86-64"):
            use()


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        (["avx2"], "no target 'avx2'; the targets are x86-64, x86-64-v3"),
        ([], "targets is empty"),
        (["aarch64", "x86-64"], "compile a file for each"),
    ],
)
def test_wrong_targets(targets, message):
    with pytest.raises(ValueError, match=message):
        el.compile(adding(1), targets=targets)


def test_saving_over_a_loaded_module_changes_only_later_loads(saved):
    old = el.load(saved)["main"]
    saved.chmod(0o640)
    (link := saved.with_name("link.loom")).symlink_to(saved)
    for number in (1, 2):
        el.compile(adding(number)).save(link)
        assert_same(el.load(saved)["main"](np.int32([5])), np.int32([5 + number]))
    assert_same(old(X), np.maximum(X @ W, 0))
    assert link.is_symlink() and saved.stat().st_mode & 0o777 == 0o640


def test_a_save_that_fails_leaves_the_old_file_and_nothing_else(saved, layer, run_python):
    before = saved.read_bytes()
    script = f"""
        import resource, einloom as el
        module = el.load({str(saved)!r})
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        try:
            module.save({str(saved)!r})
        except OSError as error:
            print(error.strerror, error.filename)"""
    assert run_python(script) == f"File too large {saved}"
    with pytest.raises(IsADirectoryError):
        layer.save(saved.parent)
    with pytest.raises(FileNotFoundError, match=r"absent/m\.loom"):
        layer.save(saved.parent / "absent" / "m.loom")
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def flipped(file, at):
    return file[:at] + bytes([file[at] ^ 1]) + file[at + 1 :]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: b"", "is not an Einloom module"),
        (lambda file: file[file.index(b"\x7fELF") :], "is not an Einloom module"),
        (lambda file: file[:-1], "is truncated"),
        (lambda file: file[:20], "truncated within its header"),
        (lambda file: flipped(file, 132), "checksum of its header"),
        (lambda file: flipped(file, 2000), "checksum of its code"),
        (lambda file: file[:8] + struct.pack("<I", 3) + file[12:], "format version 3, but"),
    ],
)
def test_refusals(saved, damage, message):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(ValueError, match=f"layer.loom .*{message}"):
        el.load(saved)


def test_modules_and_functions_pickle(layer, saved):
    assert layer["main"]._resolver.program.function == "main"
    assert el.load(saved)["main"]._resolver.program is None
    for module in (layer, el.load(saved)):
        for function in (pickle.loads(pickle.dumps(module))["main"], module["main"]):
            assert_same(pickle.loads(pickle.dumps(function))(X), np.maximum(X @ W, 0))


@pytest.mark.parametrize("has_cache", [True, False])
def test_a_large_program_stays_in_files(has_cache, compiles, monkeypatch, tmp_path):
    if not has_cache:
        monkeypatch.setenv("EINLOOM_CACHE_DIR", os.devnull)
    table = np.arange(_core.MAX_COPIED_BYTES // 4 + 4, dtype="int32").reshape(-1, 4)
    rows = np.array([len(table) - 1, 0, 7])
    function = el.compile(lowered(lambda i: el.take(table, i, axis=0), rows))["main"]
    assert_same(function(rows), table[rows])
    assert_same(function(rows[::-1]), table[rows[::-1]])  # compiled again, from what was kept
    assert isinstance(function._resolver.program.source, _core.SourceFile) == has_cache
    with open("/proc/self/maps") as maps:
        assert (str(tmp_path) in maps.read()) == has_cache
    assert_same(pickle.loads(pickle.dumps(function))(rows), table[rows])


def test_identical_layers_share_their_code():
    def code_bytes(count):
        def stack(x):
            for i in range(count):
                x = el.tanh(x @ (W[:, :256] + i))
            return x

        return el.compile(lowered(stack, X))._library.image.contents()[1][0][1]

    assert code_bytes(12) < 1.5 * code_bytes(3)


def test_a_profile_names_each_kernel_and_its_line(tmp_path):
    def model(x):
        for _ in range(2):
            x = el.tanh(x @ W[:, :256])
        return el.sum(x, axis=0)

    el.compile(lowered(model, X)).save(tmp_path / "m.loom")
    table = el.profile(el.load(tmp_path / "m.loom")["main"], X)
    line = model.__code__.co_firstlineno
    assert {row.kernel: row.runs for row in table} == {
        f"contraction+tanh 20x256 over 256 f32 at test_modules.py:{line + 2}": 2,
        f"sum 256 over 20 f32 at test_modules.py:{line + 3}": 1,
    }
    assert all(row.seconds > 0 and row.kernel in str(table) for row in table)


def test_a_profiler_finds_the_code_in_a_file_with_symbols(saved, monkeypatch, tmp_path):
    monkeypatch.setenv("EINLOOM_CODE_DIR", str(tmp_path / "code"))
    module = el.load(saved)
    assert_same(module["main"](X), np.maximum(X @ W, 0))
    [file] = (tmp_path / "code").iterdir()
    with open("/proc/self/maps") as maps:
        assert str(file) in maps.read()
    assert b"einloom_main_contraction_Nx384_over_256_f32_at_test_modules_py" in file.read_bytes()


@pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")
def test_gdb_stops_in_a_function_by_its_name(saved):
    script = (
        f"import einloom as el, numpy; el.load({str(saved)!r})['main'](numpy.ones((1, 256), 'f'))"
    )
    commands = ["set breakpoint pending on", "break einloom_main", "run", "backtrace"]
    options = [word for command in commands for word in ("-ex", command)]
    done = subprocess.run(
        ["gdb", "-batch", "-nx", "-readnever", *options, "--args", sys.executable, "-c", script],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert "in einloom_main ()" in done.stdout, done.stderr


def test_a_terminal_sees_the_progress_of_a_long_compilation(compiles, monkeypatch, tmp_path):
    slow = tmp_path / "compiler"
    slow.write_text(f"#!/bin/sh\n'{_library.COMPILER}' \"$@\" && sleep 1.2\n")
    slow.chmod(0o700)
    monkeypatch.setattr(_library, "COMPILER", str(slow))
    screen, terminal = pty.openpty()
    stderr = os.dup(2)
    os.dup2(terminal, 2)
    try:
        el.compile(adding(7))
        with pytest.raises(el.CompileError, match=r"^<source>:1:\d+: error: [^\x1e]*$"):
            el.compile("func.func @f(%x: memref<f32>) { return }")
    finally:
        os.dup2(stderr, 2)
    os.set_blocking(screen, False)
    shown = os.read(screen, 1 << 16)
    for descriptor in (screen, terminal, stderr):
        os.close(descriptor)
    assert b"s: generating machine code for " in shown and shown.endswith(b"\r\x1b[K")
