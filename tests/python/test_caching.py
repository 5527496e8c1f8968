"""How often the compiler runs: in memory, on disk, and as sizes and strides vary."""

import itertools
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from arrays import assert_same, small

import einloom as el
from einloom import _library, _operations

W = small((6, 5))
ROWS = small((400, 12))


def test_a_signature_compiles_once(compiles):
    for _ in range(3):
        el.matmul(small((4, 6)), W)
    assert compiles() == 1
    el.matmul(small((4, 6), "int8"), W)
    assert compiles() == 2


def test_values_of_numbers_never_compile(compiles):
    for number in 0.0, 1.0, 2.5, -1e9:
        assert_same(el.einsum("ij,->ij", W, number), W * number)
    assert compiles() == 1


VARIATIONS = {
    "rows": lambda n: (small((n, 6)), W),
    "transposed": lambda n: (small((6, n)).T, W),
    "sliced": lambda n: (ROWS[: 2 * n : 2, ::-2], W),
    "together": lambda n: (small((n, n)), small((n, n))),
    "each alone": lambda n: (small((n % 7, n // 7 % 6)), small((n // 7 % 6, n // 42))),
    "batches": lambda n: (small((n, 3, 6)), small((n % 2 or n, 6, 5))),
    "strides": lambda n: (small((4, 6 + n))[:, :6], W),
}


@pytest.mark.parametrize("order", ["rising", "shuffled"])
@pytest.mark.parametrize("variation", VARIATIONS)
def test_200_shapes_cost_at_most_5_compilations(compiles, variation, order):
    counts = range(200) if order == "rising" else np.random.default_rng(0).permutation(200)
    for n in counts:
        a, b = VARIATIONS[variation](int(n))
        assert_same(el.matmul(a, b), a @ b)
    assert compiles() <= 5


@pytest.mark.parametrize("traced", [False, True])
def test_sizes_that_vary_in_turn_cost_at_most_5_compilations(compiles, traced):
    def outer(a, b):
        return el.einsum("abcd,efg->abcg", a, b)

    function, sizes = (el.jit(outer), [2] * 7) if traced else (outer, [1] * 7)
    for axis in 2 * list(range(7)):
        a, b = small(sizes[:4]), small(sizes[4:])
        assert_same(function(a, b), np.einsum("abcd,efg->abcg", a, b))
        sizes[axis] += 1
    assert compiles() == 5


def test_chain_with_200_row_counts(compiles):
    for n in range(200):
        x = small((n, 6))
        assert_same(el.einsum("ij,jk,lk->il", x, W, W), x @ W @ W.T)
    assert compiles() <= 5


def test_only_what_varies_becomes_dynamic(configure, monkeypatch):
    compiled, load = [], _library.load

    def spy(program, settings):
        library = load(program, settings)
        compiled.append((library.kernels["main"].argument_shapes, program.layouts))
        return library

    monkeypatch.setattr(_library, "load", spy)
    for rows in 4, 7, 9, 1:
        el.matmul(small((rows, 5)), W.T)
    assert compiled == [
        ([(4, 5), (5, 6)], (None, (1, 5))),
        ([(None, 5), (5, 6)], (None, (1, 5))),
        ([(1, 5), (5, 6)], (None, (1, 5))),
    ]


def test_going_dynamic_changes_no_outcome(configure):
    def outcomes():
        for m, n in itertools.product([0, 1, 2, 3], repeat=2):
            try:
                yield el.einsum("i,i->i", small((m,)), small((n,))).tolist()
            except ValueError as error:
                yield str(error)

    specialised = []
    for outcome in outcomes():
        specialised.append(outcome)
        configure()
    assert list(outcomes()) == specialised
    assert list(outcomes()) == specialised


def test_refused_call_makes_nothing_dynamic(compiles):
    with pytest.raises(ValueError, match="matmul"):
        el.matmul(small((9, 9)), W)
    el.matmul(small((4, 6)), W)
    el.matmul(small((5, 6)), W)
    assert compiles() == 2


def test_memory_is_bounded(compiles):
    x = np.ones(3, "float32")

    def entries():
        return sys.getrefcount(first)

    first = "".join(["i", "->"])
    el.einsum(first, x)
    held = entries()
    for spaces in range(1, 600):
        assert el.einsum("i" + " " * (spaces % 30) + "->" + " " * (spaces // 30), x) == 3
    assert entries() < held
    assert el.einsum(first, x) == 3 and compiles() == 1


def test_16_threads_compile_a_kernel_once(compiles):
    a = small((40, 6))
    source = "func.func @f(%x: i16) -> i16 { return %x : i16 }"
    with ThreadPoolExecutor(16) as pool:
        for result in pool.map(lambda _: el.matmul(a, W), range(16)):
            assert_same(result, a @ W)
        modules = list(pool.map(el.compile, [source] * 16))
    assert all(np.asarray(module["f"](7)) == 7 for module in modules)
    assert compiles() == 2


def test_16_threads_with_varying_sizes(compiles):
    inputs = [small((n, 6)) for n in range(200)]
    with ThreadPoolExecutor(16) as pool:
        for a, result in zip(inputs, pool.map(lambda a: el.matmul(a, W), inputs), strict=True):
            assert_same(result, a @ W)
    assert compiles() <= 5


def call_afresh():
    """Whether a call that finds nothing in memory compiles, and whether it reads the disk."""
    _operations.forget()
    before = el.cache_info()
    assert_same(el.matmul(W.T, W), W.T @ W)
    after = el.cache_info()
    return after.compiles - before.compiles, after.disk_hits - before.disk_hits


def entries(folder):
    return [path for path in Path(folder).rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data[:300] + b"oops" + data[304:]],
    ids=["empty", "truncated", "overwritten"],
)
def test_damaged_entry_is_compiled_anew(compiles, tmp_path, damage):
    assert [call_afresh(), call_afresh()] == [(1, 0), (0, 1)]
    (entry,) = entries(tmp_path)
    entry.write_bytes(damage(entry.read_bytes()))
    assert [call_afresh(), call_afresh()] == [(1, 0), (0, 1)]


def test_unusable_cache_folder_only_costs_time(configure, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("EINLOOM_CACHE_DIR", str(tmp_path / "file" / "cache"))
    assert [call_afresh(), call_afresh()] == [(1, 0), (1, 0)]


def test_reference_lowering_has_its_own_entries(compiles, configure):
    assert call_afresh() == (1, 0)
    configure(reference=True)
    assert call_afresh() == (1, 0)
