"""Dynamic sizes that turn out small, loops that are ordered at run time, and transposed results."""

import itertools
import math

import numpy as np
import pytest
from arrays import assert_same, small

import einloom as el
from tests.fuzz.programs.memory import SIDES, Guarded, Layout

SIZES = [0, 1, 1, 1, 2, 2, 3, 4, 7, 8, 9, 17, 40, 131, 600]


def dynamic(function, inputs, dtype="float32"):
    """`function` compiled for sizes that are named by the letters of `inputs`."""

    @el.jit
    def main(*arguments):
        return function(*arguments)

    return el.compile(main.lower(*(el.Spec(tuple(axes), dtype) for axes in inputs)))["main"]


def calls(inputs, layouts, dtype="float32", least=0):
    """Operands of many shapes, each beside a page that faults."""
    rng, letters = np.random.default_rng(0), sorted(set("".join(inputs)))
    for side in itertools.islice(itertools.cycle(SIDES), 100):
        sizes = dict(zip(letters, np.maximum(rng.choice(SIZES, len(letters)), least), strict=True))
        if math.prod(max(size, 1) for size in sizes.values()) <= 100_000:
            yield [
                Guarded(small([sizes[index] for index in axes], dtype), side, layout).array
                for axes, layout in zip(inputs, layouts, strict=True)
            ]


@pytest.mark.parametrize(
    ("spec", "dtype", "layouts"),
    [
        ("dca,bdac->db", "float32", [Layout(), Layout()]),
        ("bmk,bkn->bmn", "float32", [Layout(), Layout()]),
        ("abc,cb->ab", "complex64", [Layout(), Layout()]),
        ("abc,c->ba", "int8", [Layout(steps=(-2, 2, 5)), Layout()]),
        ("abcd->abc", "float64", [Layout(order=(3, 2, 0, 1))]),
        ("abc->", "float32", [Layout(order=(2, 1, 0))]),
        ("abc,ac->abc", "float32", [Layout(), Layout(steps=(2, 5))]),
        ("abc,ac->cba", "int16", [Layout(), Layout()]),
        ("abc,ca->bca", "float32", [Layout(), Layout(order=(1, 0))]),
    ],
)
def test_dynamic_sizes_may_be_small(spec, dtype, layouts):
    inputs = spec.split("->")[0].split(",")
    kernel = dynamic(lambda *xs: el.einsum(spec, *xs), inputs, dtype)
    for arrays in calls(inputs, layouts, dtype):
        assert_same(kernel(*arrays), np.einsum(spec, *arrays))


def test_indices_follow_loops_that_are_sorted():
    kernel = dynamic(lambda x: el.argmax(x, axis=1), ["abcd"])
    for (x,) in calls(["abcd"], [Layout(steps=(2, 2, -2, 5))], least=1):
        assert_same(kernel(x), x.argmax(1))


def test_a_dynamic_depth_may_be_shallow():
    kernel = dynamic(lambda a, b: el.matmul(a, b, out_dtype="float32") + 1, ["mk", "kn"], "float16")
    for rows, depth, columns in itertools.product([1, 13, 70], range(6), [64, 203]):
        a, b = small((rows, depth), "float16"), small((depth, columns), "float16")
        result = kernel(Guarded(a, "end").array, Guarded(b, "end").array)
        assert_same(result, a.astype("float32") @ b.astype("float32") + 1)


def test_a_short_step_is_static_until_it_varies(compiles):
    kernel = dynamic(lambda x: el.sum(x, axis=1), ["ab"])
    for step, count in (2, 2), (3, 3), (4, 3), (9, 3), (2, 3):
        for columns in 30, 50:
            x = small((5, columns))[:, ::step]
            assert_same(kernel(x), x.sum(1))
        assert compiles() == count


def test_a_gathered_sum_has_the_same_bits_on_any_threads(threads):
    kernel = dynamic(lambda x: el.sum(x, axis=0), ["abc"])
    x = np.random.default_rng(0).random((300, 3, 2000), "float32")[:, :, ::-5]
    threads(1)
    alone = kernel(x)
    threads(5)
    assert_same(kernel(x), alone)
    np.testing.assert_allclose(alone, x.sum(0, "float64"), rtol=1e-6)


@pytest.mark.parametrize(
    ("shape", "dtype", "tiles"),
    [
        ((5, 2, 32), "float32", ""),
        ((3, 3, 1031), "int8", ""),
        ((2, 15, 70), "float32", ""),
        ((2, 7, 41), "float16", "x86-64-v4"),
        ((2, 11, 19), "float64", "aarch64"),
        ((2, 150, 70), "int32", "x86-64-v4"),
        ((2, 70, 13), "float32", "x86-64-v4"),
        ((2, 41, 5), "float32", "x86-64-v3"),
    ],
)
def test_a_result_is_transposed_once(shape, dtype, tiles, configure):
    configure(tiles=tiles)
    kernel = el.jit(lambda x, y, z: el.permute_dims(x * y + z[:, None], (0, 2, 1)))
    x, y, z = small(shape, dtype), small(shape[1:], dtype), small(shape[1:2], dtype)
    expected = (x * y + z[:, None]).transpose(0, 2, 1)
    for side in SIDES:
        out = Guarded(np.zeros_like(expected), side, writable=True)
        kernel(Guarded(x, side).array, Guarded(y, side).array, z, out=out.array)
        assert_same(out.array, expected)
        assert not out.has_stray_writes()
    assert "vector.insert" not in kernel.emit("loops", x, y, z)


@pytest.mark.parametrize("tiles", ["x86-64-v3", "x86-64-v4"])
def test_few_terms_into_a_crossed_result_go_through_a_temporary(tiles, configure):
    configure(tiles=tiles)
    kernel = el.jit(lambda x, y, z: el.einsum("kcad,kea->ceda", x, y) + z)
    x, y, z = small((5, 7, 2, 117)), small((5, 23, 2)), small((23, 1, 2))
    expected = np.einsum("kcad,kea->ceda", x, y) + z
    for side in SIDES:
        out = Guarded(np.zeros_like(expected), side, writable=True)
        kernel(Guarded(x, side).array, y, z, out=out.array)
        assert_same(out.array, expected)
        assert not out.has_stray_writes()
    loops = kernel.emit("loops", x, y, z)
    assert "memref.alloc(" in loops
    assert "vector.extract " not in loops


def test_a_crossed_result_of_any_size():
    kernel = dynamic(lambda x, y: el.einsum("abd,acde->cebd", x, y), ["abd", "acde"])
    for a, b, d in itertools.product([0, 3, 150], [15, 220], [1, 8]):
        x, y = small((a, b, d)), small((a, 7, d, 9))
        assert_same(kernel(x, y), np.einsum("abd,acde->cebd", x, y))


@pytest.mark.parametrize("tiles", ["", "x86-64-v4"])
def test_edge_tiles_store_only_their_columns(tiles, configure):
    configure(tiles=tiles)
    kernel = dynamic(lambda a, b, c: el.maximum(a @ b + c, 0), ["mk", "kn", "n"])
    for side, columns in zip(itertools.cycle(SIDES), range(65, 200, 3)):
        a, b, c = small((101, 70)), small((70, columns)), small((columns,))
        out = Guarded(np.zeros((101, columns), "float32"), side, writable=True)
        kernel(a, b, Guarded(c, side).array, out=out.array)
        assert_same(out.array, np.maximum(a @ b + c, 0))
        assert not out.has_stray_writes()


@pytest.mark.parametrize("spec", ["bmk,bkn->bmn", "bmk,bnk->bmn", "bkm,bkn->bnm"])
def test_each_plan_takes_any_sizes_that_choose_it(spec):
    inputs = spec.split("->")[0].split(",")
    kernel = dynamic(lambda *xs: el.einsum(spec, *xs), inputs)
    for sizes in itertools.product([1, 3], [1, 5, 37], [1, 3, 29, 4099], [0, 1, 5, 19, 70, 700]):
        arrays = [small([sizes["bmnk".index(index)] for index in axes]) for axes in inputs]
        result = kernel(*(Guarded(x, "end").array for x in arrays))
        assert_same(result, np.einsum(spec, *arrays, optimize=True))


def test_fused_rows_may_be_short():
    kernel = dynamic(lambda x: x * el.sum(x, axis=1, keepdims=True), ["ab"])
    for shape in itertools.product([0, 1, 77, 5003], [0, 1, 2, 7, 130, 900]):
        x = small(shape)
        assert_same(kernel(Guarded(x, "end").array), x * x.sum(1, keepdims=True))


@pytest.mark.parametrize("name", ["sum", "argmax"])
def test_the_longest_loop_may_become_the_columns(name):
    kernel = dynamic(lambda x, y: getattr(el, name)(x * y[:, None], axis=2), ["abcd", "c"])
    for x, y in calls(["abcd", "c"], [Layout(order=(3, 0, 1, 2)), Layout()], least=1):
        assert_same(kernel(x, y), getattr(np, name)(x * y[:, None], axis=2))


@pytest.mark.parametrize("order", list(itertools.permutations(range(4)))[5::6])
def test_segments_take_their_turns_in_any_order(order):
    x = Guarded(small((7, 3, 301, 3)), "end", Layout(order=order, steps=(2, 2, 2, 2))).array
    assert_same(el.jit(lambda x: x + 1)(x), x + 1)


def test_a_reduction_of_one_term_is_a_map():
    kernel, x = el.jit(lambda x: el.sum(x, axis=1)), small((40, 1, 24)).T
    assert_same(kernel(x), x.sum(1))
    assert "loom.reduce" not in kernel.emit("kernels", x)
