"""NumPy arrays, buffers and Python numbers as operands, and `out=`."""

import array
import contextvars
import ctypes
import gc
import inspect
import pickle
import sys
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from arrays import ALL, assert_same, misaligned, small

import einloom as el
from einloom import _core, _library

A, B = small((5, 7)), small((7, 3))


def test_result_is_an_aligned_array_that_outlives_the_call():
    result = el.matmul(A, B)
    row = result[1]
    assert type(result) is np.ndarray
    assert result.flags.c_contiguous and result.flags.writeable
    assert result.ctypes.data % 64 == 0
    del result
    gc.collect()
    el.matmul(A + 1, B)
    assert_same(row, (A @ B)[1])


LAYOUTS = {
    "column-major": np.asfortranarray,
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "gaps": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "broadcast": lambda a: np.broadcast_to(a[:1], a.shape),
    "overlapping": lambda a: np.lib.stride_tricks.sliding_window_view(a.ravel()[:11], 7),
    "misaligned": misaligned,
    "subclass": lambda a: a.view(np.recarray),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_read_in_place(layout):
    a = LAYOUTS[layout](A)
    assert_same(el.matmul(a, B), np.array(a) @ B)
    assert np.asarray(el.from_dlpack(a)).ctypes.data == a.ctypes.data


def swapped(a):
    return a.astype(a.dtype.newbyteorder())


def field(a):
    records = np.zeros(a.shape, [("tag", "uint8"), ("value", a.dtype)])
    records["value"] = a
    return records["value"]


@pytest.mark.parametrize("odd", [swapped, field])
def test_swapped_bytes_and_fractional_strides(odd):
    assert_same(el.matmul(odd(A), odd(B)), A @ B)
    out = odd(np.zeros((5, 3), "float32"))
    assert el.matmul(A, B, out=out) is out
    np.testing.assert_array_equal(out, A @ B)
    assert not np.asarray(el.from_dlpack(out)).flags.writeable
    out.flags.writeable = False
    with pytest.raises(ValueError, match="out is read-only"):
        el.matmul(A, B, out=out)


def test_masked_array_is_refused():
    with pytest.raises(TypeError, match="operand 0 is a masked array"):
        el.matmul(np.ma.masked_less(A, 0), B)
    with pytest.raises(TypeError, match="out is a masked array"):
        el.matmul(A, B, out=np.ma.zeros((5, 3), "float32"))


@pytest.mark.parametrize("name", ALL)
def test_every_type_is_shared(name):
    x = small((2, 3), name)
    tensor = el.from_dlpack(x)
    assert tensor.dtype is getattr(el, name) and tensor.shape == (2, 3)
    assert_same(tensor, x)
    assert np.shares_memory(np.asarray(tensor), x)
    assert x.dtype == tensor.dtype and pickle.loads(pickle.dumps(tensor.dtype)) is tensor.dtype


@pytest.mark.parametrize("spelling", [el.float64, "float64", np.float64, np.dtype("f8"), float])
def test_spellings_of_a_dtype(spelling):
    assert_same(el.astype(A, spelling), A.astype("float64"))


@pytest.mark.parametrize(
    "buffer",
    [
        array.array("h", [1, 2, 3]),
        bytes([1, 2, 3]),
        bytearray([1, 2, 3]),
        memoryview(array.array("d", [3, 0, 2, 0, 1]))[::-2],
        (ctypes.c_int32.__ctype_be__ * 3)(1, 2, 3),
    ],
    ids=["array", "bytes", "bytearray", "strided", "big-endian"],
)
def test_buffers_give_a_tensor(buffer):
    result = el.astype(buffer, el.float32)
    assert type(result) is el.Tensor
    assert_same(result, np.float32([1, 2, 3]))


def test_buffer_as_out_is_released():
    out = array.array("f", [0] * 5)
    assert el.einsum("ij->i", A, out=out) is out
    out.append(1)
    assert out.tolist() == [*A.sum(1), 1]


@pytest.mark.parametrize(
    ("dtype", "number"),
    [
        ("int8", 3),
        ("uint64", 2**63),
        ("int8", 2.5),
        ("bool", 2),
        ("bool", True),
        ("float16", 0.1),
        ("float32", 10**30),
        ("float32", 2j),
        ("float64", 2j),
        ("complex64", 0.5),
        ("float32", np.float64(0.1)),
        ("int8", np.int16(300)),
    ],
)
def test_python_numbers_are_weak_and_numpy_scalars_are_not(dtype, number):
    x = np.array([0, 1, 1], dtype)
    assert_same(el.einsum("i,->i", x, number), x * number)


def test_number_must_fit_the_result_type():
    x = np.int8([1, 2])
    with pytest.raises(ValueError, match=r"operand 1 is 1000, .* range of int8"):
        el.einsum("i,->i", x, 1000)
    assert_same(el.einsum("i,->i", x, 1000, out_dtype=el.int32), np.int32([1000, 2000]))


def test_numbers_alone_give_a_tensor():
    product = el.einsum(",->", 3, 0.5)
    assert type(product) is el.Tensor
    assert_same(product, 1.5)
    assert_same(el.astype(-2.7, el.int8), np.int8(-2))


def test_out_may_be_strided_and_nothing_else_is_written():
    memory = np.full((6, 10), 9, "float32")
    expected = memory.copy()
    expected[::-2, ::2] = (A @ B).T
    out = memory[::-2, ::2].T
    assert el.matmul(A, B, out=out) is out
    assert_same(memory, expected)


@pytest.mark.parametrize("size", [4, 150])
def test_out_may_overlap_an_input(size):
    a = small((size, size))
    expected = a @ a
    el.matmul(a, a, out=a)
    assert_same(a, expected)
    el.einsum("ij->ji", a, out=a)
    assert_same(a, expected.T)


def test_out_decides_the_result_type():
    a, b = np.int8([[100, 100]]), np.int8([[100], [100]])
    assert_same(el.matmul(a, b, out=(np.empty((1, 1), "int32"),)), np.int32([[20000]]))


def test_calls_keep_no_reference_and_no_memory():
    a, b, out = A.copy(), memoryview(B), np.empty((5, 3), "float32")

    def calls():
        for _ in range(500):
            el.matmul(a, b, out=out)
            el.matmul(a, b).sum()
            el.from_dlpack(a).__dlpack__()
            with pytest.raises(TypeError):
                el.matmul(a, None, out=out)
        gc.collect()
        return tracemalloc.get_traced_memory()[0], [sys.getrefcount(x) for x in (a, b, out)]

    tracemalloc.start()
    try:
        (before, counts_before), (after, counts_after) = calls(), calls()
    finally:
        tracemalloc.stop()
    assert counts_after == counts_before
    assert after - before < 8000  # one small object a round would be 16,000 bytes


def test_warm_call_runs_no_python():
    el.einsum("ij,jk", A, B, out_dtype="float64")
    events = []
    sys.setprofile(lambda frame, event, argument: events.append(event))
    el.einsum("ij,jk", A, B, out_dtype="float64")
    sys.setprofile(None)
    assert "c_call" in events and "call" not in events


def test_an_active_tracer_takes_the_calls():
    tracer = SimpleNamespace(matmul=lambda *args, **kwargs: (args, kwargs))
    context = contextvars.copy_context()
    context.run(_core.TRACER.set, tracer)
    assert context.run(el.matmul, "a", b="b") == (("a",), {"b": "b"})
    assert_same(el.matmul(A, B), A @ B)


def test_call_that_a_cached_kernel_refuses_gets_another_from_the_resolver():
    source = """
        func.func @guarded(%ok: i1) -> i1 { cf.assert %ok, "refused" return %ok : i1 }
        func.func @general(%ok: i1) -> i1 { return %ok : i1 }"""
    library = _library.load(_library.Program(source.encode()), _library.current_settings())
    names = iter(["guarded", "general", "guarded"])
    f = _core.Function("f", lambda *query: (library.kernels[next(names)], library, 0))
    assert [f(np.bool_(ok)).item() for ok in (True, False, True)] == [True, False, True]
    with pytest.raises(ValueError, match=r"f: .*refused"):
        f(np.False_)


def test_operations_behave_as_functions():
    assert str(inspect.signature(el.matmul)) == "(a, b, *, out_dtype=None, out=None)"
    assert pickle.loads(pickle.dumps(el.einsum)) is el.einsum
    assert_same(el.matmul(b=B, a=A), A @ B)


def test_import_loads_no_framework_and_no_mlir(run_python):
    script = """
        import sys, numpy, einloom
        print([m for m in ("einloom._mlir", "einloom.ir", "ml_dtypes") if m in sys.modules])
        einloom.astype(b"bytes", "int8"), einloom.astype(numpy.ones(2), "int8")
        print([m for m in ("torch", "jax", "scipy") if m in sys.modules], einloom.mlir_version)
    """
    assert run_python(script).startswith("[]\n[] 22.")


def test_astype_takes_the_device_of_an_array():
    x = np.float32([1.5, -2.5])
    assert el.astype(x, el.int8, device=x.device).tolist() == [1, -2]
