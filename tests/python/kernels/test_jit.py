"""`einloom.jit`: arguments, constants, dynamic sizes, `lower` and errors."""

import gc
import inspect
import math
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from arrays import assert_same, small

import einloom as el
from einloom._composite import Composite


@el.jit
def qlinear(x, w, scale, bias):
    acc = el.einsum("mk,nk->mn", x, w, out_dtype=el.float32)
    return el.maximum(acc * scale + bias, 0)


@el.jit
def min_plus(a, b):
    i, j, k = el.indices(3)
    c = el.full((a.shape[0], b.shape[1]), math.inf, dtype=a.dtype)
    c[i, j] = el.minimum(c[i, j], a[i, k] + b[k, j])
    return c


@el.jit
def correlate(x, w):
    o, k = el.indices(2)
    y = el.zeros((x.shape[0] - w.shape[0] + 1,), dtype=el.int32)
    y[o] += el.astype(x[o + k], y.dtype) * el.astype(w[k], y.dtype)
    return y


def test_a_linear_layer():
    w, scale, bias = small((40, 384), "int8"), small((40,)), small((1, 40))
    module = qlinear.lower(el.Spec(("batch", 384), el.float32), w, scale, bias)
    assert isinstance(module, el.ir.Module) and "tensor<?x384xf32>" in str(module)
    for function in (qlinear, el.compile(module)["qlinear"], el.compile(str(module))["qlinear"]):
        for x in (small((batch, 384)) for batch in (7, 1, 0, 20)):
            assert_same(function(x, w, scale, bias), np.maximum(x @ w.T * scale + bias, 0))


def test_index_notation_in_any_type():
    for dtype in ("float32", "float16"):
        a, b = small((13, 7), dtype), small((7, 21), dtype)
        assert_same(min_plus(a, b), (a[:, :, None] + b).min(1))
    for taps in (3, 5, 30):
        x, w = 40 * small((30,), "int8"), 80 * small((taps,), "uint8")
        assert_same(correlate(x, w), np.correlate(x.astype("int32"), w))


def test_which_arguments_are_compiled_in(compiles):
    @el.jit
    def scale(x, by, options=()):
        return x * by + len(options)

    x = small((4,))
    for by in (0.5, 2.0, np.float32(3), np.float32(4), np.array(5, "float32")):
        assert_same(scale(x, by), x * by)
    assert compiles() == 2
    for by in (2, 3, 2):
        assert_same(scale(x, by), x * by)
    assert compiles() == 4
    assert_same(scale(by=0.5, x=x, options=("a", None)), x * 0.5 + 2)


def test_an_eager_function_takes_ints_at_run_time(compiles):
    x = small((4,), "int8")
    for n in range(-100, 101, 20):
        assert_same(el.add(x, n), x + n)
        assert_same(el.less(3 * n, x), 3 * n < x)
        assert_same(el.clip(x, max=3 * n), np.minimum(x, max(min(3 * n, 127), -128)))
        assert_same(el.full_like(x, n), np.full_like(x, n))
    assert compiles() == 4
    for n, dtype in (128, "int8"), (-129, "int8"), (-1, "uint64"), (2**63, "int64"):
        with pytest.raises(ValueError, match=f"{n} is out of the range of {dtype}"):
            el.add(x.astype(dtype), n)
    for dtype in "int64", "uint64":
        assert_same(el.clip(np.arange(4, dtype=dtype), -1, 2), np.array([0, 1, 2, 2], dtype))


def test_equal_values_of_different_types_are_different_arguments():
    first = el.jit(lambda values: el.asarray(values[0]))
    results = [np.asarray(first((value,))) for value in (1, True, 1.0, 0.0, -0.0)]
    assert [repr(result.item()) for result in results] == ["1", "True", "1.0", "0.0", "-0.0"]


def test_a_float_argument_is_weak():
    double = el.jit(lambda x, by: (x * (2 * by), by))
    assert [result.dtype for result in double(small((2,), "float16"), 0.5)] == [
        "float16",
        "float64",
    ]


def test_a_traced_dtype_equals_its_other_spellings():
    def compare(x):
        return el.asarray([x.dtype == other for other in (np.float32, "float32", np.int32, None)])

    assert el.jit(compare)(small((2,))).tolist() == [True, True, False, False]


def test_results():
    x = small((3,))
    assert el.jit(lambda x: None)(x) is None
    assert_same(el.jit(lambda x: (x,))(x)[0], x)
    same, again, size = el.jit(lambda x: [x, x, x.shape[0]])(x)
    assert not np.shares_memory(same, x) and not np.shares_memory(same, again) and size == 3


def test_out():
    @el.jit
    def store(cache, row, position):
        updated = el.asarray(cache, copy=True)
        updated[position] = row
        return updated

    cache, row = np.zeros((4, 3), "float32"), small((3,))
    assert store(cache, row, np.int32(1))[1].tolist() == row.tolist() and not cache.any()
    assert store(cache, row, np.int32(2), out=cache) is cache
    assert_same(cache, np.outer([0, 0, 1, 0], row).astype("float32"))
    with pytest.raises(IndexError, match="4 is out of range"):
        store(cache, row, np.int32(4), out=cache)


def test_functions_nest_and_methods_bind():
    class Layer:
        bias = small((3,))

        @el.jit
        def __call__(self, x):
            return min_plus(x, x.T) + self.bias

    x = small((3, 2))
    assert_same(Layer()(x), (x[:, None] + x).min(2) + Layer.bias)


@pytest.mark.parametrize("rows", [2, 600], ids=["small", "large"])
def test_a_captured_array_is_copied_once(rows):
    w = small((rows, 3), "int8")
    layer = el.jit(lambda x: x @ el.astype(w.T, x.dtype) + el.sum(w, axis=1, dtype=x.dtype))
    original = w.astype("float32")
    for batch in (2, 5, 1):
        x = small((batch, 3))
        assert_same(layer(x), x @ original.T + original.sum(1))
        w += 1


def test_constants_do_not_choose_the_framework():
    w = small((3,))
    assert isinstance(el.jit(lambda x: x + w)(el.from_dlpack(w)), el.Tensor)


def test_a_function_and_its_constants_are_freed():
    def make(w):
        return el.jit(lambda x: x + w), weakref.ref(w)

    function, captured = make(small((3000,)))
    function(1.0)
    del function
    gc.collect()
    assert captured() is None


def test_a_size_becomes_dynamic_once_it_has_varied(compiles):
    @el.jit
    def centre(x, y):
        assert x.shape == y.shape
        flat = el.reshape(x[1:] + y[:-1], -1)
        return flat * flat.shape[0] - el.sum(flat)

    for n in range(2, 30):
        x = small((n, 3))
        flat = (x[1:] + x[:-1]).ravel()
        assert_same(centre(x, x), flat * flat.size - flat.sum())
    assert compiles() == 2
    with pytest.raises(AssertionError):
        centre(small((4, 3)), small((5, 3)))


@pytest.mark.parametrize(
    "read",
    [len, lambda x: x.shape[0] ** 0.5, lambda x: sum(range(x.shape[0])), lambda x: x.shape[0] > 3],
)
def test_a_size_that_python_reads_stays_static(read, compiles):
    function = el.jit(lambda x: x * read(x))
    for shape in [(2, 2), (3, 3), (4, 4), (4, 5), (3, 6), (4, 7)]:
        assert_same(function(small(shape)), small(shape) * read(small(shape)))
    assert compiles() == 3


def test_a_size_that_must_be_an_int_leaves_the_others_dynamic(compiles):
    function = el.jit(lambda x: x / np.sqrt(x.shape[1]))
    for shape in [(2, 9), *((rows, 4) for rows in range(2, 10))]:
        assert_same(function(np.full(shape, 6.0)), np.full(shape, 6 / np.sqrt(shape[1])))
    assert compiles() == 3


def test_going_dynamic_never_fails_a_call():
    broadcasts = el.jit(lambda x, y: x[1:] * y)
    branches = el.jit(lambda x, y: x + y if x.shape == y.shape else el.concat([x, y]))
    shifts = el.jit(lambda x, y: x * (1 << x.shape[0]))
    for m, n in [(4, 3), (5, 4), (2, 6), (2, 6), (7, 1), (1, 1), (2, 2), (6, 5)]:
        x, y = small((m,)), small((n,))
        assert_same(broadcasts(x, y), x[1:] * y)
        assert_same(shifts(x, y), x * (1 << m))
    for m, n in [(2, 2), (3, 3), (4, 5), (6, 6), (2, 7)]:
        x, y = small((m,)), small((n,))
        assert_same(branches(x, y), x + y if m == n else np.concat([x, y]))
    with pytest.raises(ValueError, match=r"\(8,\) and \(3,\) do not broadcast"):
        broadcasts(small((9,)), small((3,)))


def test_one_dynamic_kernel_serves_every_size(compiles):
    def pieces(xp, x):
        n, ends = x.shape[0], [None, -5, -1, 3]
        parts = [x[a:b:step] for a in ends for b in ends for step in (1, -2)]
        parts += [x[n - 4 :], x[: n // 2], x[5 - n :: 3], xp.roll(x, -3), xp.roll(x, n + 1)]
        return xp.concat([*parts, xp.arange(n % 3, dtype=x.dtype), xp.diff(x, n=4)])

    function = el.jit(lambda x: pieces(el, x))
    for n in (9, 8, 2, 3, 4, 5, 6, 7, 20):
        x = np.arange(n, dtype="int32") ** 4
        assert_same(function(x), pieces(np, x))
    assert compiles() == 2


def test_a_size_derived_many_times_is_quick_to_trace():
    def shrink(x):
        for _ in range(60):
            x = x[x.shape[0] // 4 : x.shape[0] - 1]
        return x

    assert "extract_slice" in str(el.jit(shrink).lower(el.Spec(("n",), el.float32)))


def test_the_text_of_a_module_has_its_constants():
    w = small((50, 50))
    module = el.jit(lambda x: x @ w).lower(w)
    assert_same(el.compile(str(module))["<lambda>"](w), w @ w)


def test_sizes_of_one_name_must_agree():
    spec = el.Spec(("n",), "float32")
    pair = el.compile(el.jit(lambda x, y: (x, y)).lower(spec, spec))["<lambda>"]
    with pytest.raises(ValueError, match="'n' is 2, but axis 0 of argument 1 is 3"):
        pair(small((2,)), small((3,)))


@pytest.mark.parametrize("read", [int, float, range, bool, lambda n: n > 4, lambda n: n / 2])
def test_a_named_size_is_not_a_number(read):
    with pytest.raises(TypeError, match=r"the size n.* is dynamic"):
        el.jit(lambda x: read(x.shape[0])).lower(el.Spec(("n",), el.float32))


def test_lower_orders_arguments_as_the_signature_does():
    @el.jit
    def affine(x, power, scale, shift):
        return x**power * scale + shift

    x = small((3,))
    compiled = el.compile(affine.lower(x, shift=x, scale=0.0, power=2))["affine"]
    assert_same(compiled(x, 0.5, x), x**2 * 0.5 + x)


def test_emit():
    specs = el.Spec((8, 8), el.float32), el.Spec((8, 8), el.float32)
    assert min_plus.emit("kernels", *specs).count("loom.kernel") == 1
    assert ".globl" in min_plus.emit("asm", *specs)
    with pytest.raises(ValueError, match="stage is 'hex'"):
        min_plus.emit("hex", *specs)


def test_errors_name_the_users_line():
    line = inspect.currentframe().f_lineno

    @el.jit
    def lookup(table, keys, bias):
        rows = table[keys]
        return rows + bias

    table, keys = small((3, 2)), np.array([0, 3])
    with pytest.raises(ValueError, match=rf"do not broadcast.*test_jit.py:{line + 5}\)"):
        lookup(table, keys, small((5,)))
    with pytest.raises(IndexError, match=rf"3 is out of range.*test_jit.py:{line + 4}\b"):
        lookup(table, keys, small((2,)))


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: x if el.all(x) else -x, TypeError, "cannot branch.*einloom.where"),
        (lambda x: float(x[0]), TypeError, "no data until the kernel runs"),
        (lambda x: np.asarray(x), TypeError, "no data until the kernel runs"),
        (lambda x: el.matmul(x, x, out=x), TypeError, "out= cannot be traced"),
        (lambda x: el.einsum("ij->", x), ValueError, "einsum"),
        (lambda x: x[el.indices(1)[0]], TypeError, "result 0 is an element in index notation"),
        (lambda x: {"y": x}, TypeError, "result 0 is of type dict"),
    ],
)
def test_misuse(function, error, message):
    with pytest.raises(error, match=message):
        el.jit(function)(small((3,)))
    assert_same(el.matmul(small((3,)), small((3,))), small((3,)) @ small((3,)))


def test_bad_arguments():
    deep = ()
    for _ in range(100):
        deep = (deep,)
    identity = el.jit(lambda x: x)
    for argument, error, message in [
        ({}, TypeError, "of type dict"),
        (deep, ValueError, "nests"),
        (el.Spec((), "bool"), TypeError, "pass it to lower"),
    ]:
        with pytest.raises(error, match=message):
            identity(argument)
    for shape, error in [("n", TypeError), ((-1,), ValueError), ((None,), TypeError)]:
        with pytest.raises(error, match="Spec"):
            el.Spec(shape, el.float32)


def test_a_value_cannot_outlive_its_trace():
    kept = []
    el.jit(lambda x: kept.append(x))(small((3,)))
    for use in (lambda: kept[0] + 1, el.jit(lambda: kept[0] + 1)):
        with pytest.raises(TypeError, match="outside the call that made it"):
            use()


def test_threads_trace_at_once():
    function = el.jit(lambda x, n: el.sum(x * n))
    with ThreadPoolExecutor(4) as pool:
        totals = pool.map(lambda n: function(np.ones(n + 2, "float32"), n % 2), range(12))
    assert list(totals) == [(n + 2) * (n % 2) for n in range(12)]


def test_frameworks():
    import jax.numpy as jnp
    import torch

    function = el.jit(lambda x, by: (x / 2 * by, el.argmax(x), el.zeros(2), el.sum(x)))
    results = function(torch.arange(3, dtype=torch.int32), 2.0)
    assert [r.dtype for r in results] == [torch.float64, torch.int64, torch.float64, torch.int64]
    results = function(jnp.arange(3), 2.0)
    assert [r.dtype for r in results] == ["float32", "int32", "float32", "int32"]
    assert results[0].tolist() == [0, 1, 2]


def test_jax_gets_32_bits_from_64_bit_operands():
    import jax.numpy as jnp

    x, wide = jnp.ones(3), np.arange(3.0)
    for result in el.add(x, wide), el.jit(lambda x: x + wide)(x):
        assert_same(np.asarray(result), np.array([1, 2, 3], "float32"))
    assert_same(el.add(x, wide, out=np.empty(3)), wide + 1)
    with pytest.raises(TypeError, match="jax_enable_x64"):
        el.jit(lambda x: el.astype(x, el.float64) + wide)(x)


def test_the_tracer_is_loaded_at_first_use(run_python):
    script = """
        import sys, einloom
        before = "einloom._trace" in sys.modules
        print(before, callable(einloom.exp), "einloom._trace" in sys.modules)
    """
    assert run_python(script) == "False True True"


class Scaled(Composite):
    def __init__(self, array, factor):
        self.array, self.factor = array, factor

    def _flatten(self):
        return [self.array], self.factor

    @classmethod
    def _unflatten(cls, arrays, static):
        return cls(*arrays, static)

    def _as_array(self):
        return self.array * self.factor


def test_a_composite_is_an_argument_a_constant_and_an_operand():
    x = np.float32([1, 2])
    assert el.jit(lambda y: y.array + y + Scaled(x, 10))(Scaled(x, 3)).tolist() == [14, 28]
    assert el.matmul(Scaled(x, 3), x) == 15


def double(x):
    return 2 * x


def test_a_function_pickles_under_another_name():
    assert pickle.loads(pickle.dumps(el.jit(double)))(np.float32([4])).tolist() == [8]
