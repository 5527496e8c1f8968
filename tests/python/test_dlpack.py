"""The DLPack protocol, in and out: odd descriptions, flags and ownership."""

import ctypes
import gc
import threading
import weakref

import numpy as np
import pytest
from arrays import assert_same, small
from producers import IS_COPIED, PADDED, READ_ONLY, ExchangeProducer, Producer, address, peek, take

import einloom as el

KINDS = {
    "versioned": Producer,
    "legacy": lambda *args, **fields: Producer(*args, legacy=True, **fields),
    "exchange": ExchangeProducer,
}


@pytest.fixture(params=KINDS)
def produce(request):
    return KINDS[request.param]


def counting():
    return np.arange(4, dtype="float32")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"shape": (2, 2)}, [[0, 1], [2, 3]]),
        ({"shape": (2,), "byte_offset": 8}, [2, 3]),
        ({"shape": (3,), "byte_offset": 12, "strides": (-1,)}, [3, 2, 1]),
        ({"shape": (2, 2), "strides": (0, 3)}, [[0, 3], [0, 3]]),
        ({"shape": (1, 2), "strides": (-(2**62), 2)}, [[0, 2]]),
        ({"shape": (0,), "data": None}, []),
        ({"shape": (), "byte_offset": 4}, 1),
        ({"device": (3, 0)}, [0, 1, 2, 3]),
        ({"deleter": False}, [0, 1, 2, 3]),
    ],
    ids=str,
)
def test_descriptions(produce, fields, expected):
    producer = produce(counting(), **fields)
    result = el.astype(producer, el.float64)
    assert type(result) is el.Tensor and address(result) % 64 == 0
    assert_same(result, np.float64(expected))
    assert_same(el.einsum("ij"[: np.ndim(expected)] + "->", producer), np.float32(expected).sum())
    assert_same(el.from_dlpack(producer), np.float32(expected))
    assert producer.deletions == (producer.exports if fields.get("deleter", True) else 0)


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"device": (2, 1)}, BufferError, "is on the device cuda:1"),
        ({"data": None}, BufferError, "has elements but no memory"),
        ({"lanes": 4}, TypeError, "has the unsupported element type .* lanes 4"),
        ({"code": 3}, TypeError, "has the unsupported element type"),
        ({"shape": (-1,)}, ValueError, "has the negative size -1"),
        ({"shape": (1,) * 33}, ValueError, "has 33 dimensions"),
    ],
    ids=str,
)
def test_bad_descriptions_are_refused_and_freed(produce, fields, error, message):
    good, bad = produce(counting()), produce(counting(), **fields)
    with pytest.raises(error, match=f"matmul: operand 1 {message}"):
        el.matmul(good, bad)
    assert (good.deletions, bad.deletions) == (1, bad.exports)


def test_unknown_major_version_is_refused_and_freed():
    producer = Producer(counting(), major=2)
    with pytest.raises(BufferError, match="DLPack version 2"):
        el.from_dlpack(producer)
    assert producer.deletions == 1


def test_failing_producer_is_named():
    class Broken:
        def __dlpack__(self, **options):
            raise RuntimeError("not today")

    with pytest.raises(BufferError, match="operand 0 could not be exported: not today"):
        el.astype(Broken(), el.int8)


def test_capsule_is_consumed_once():
    capsule = counting().__dlpack__()
    assert_same(el.from_dlpack(capsule), counting())
    with pytest.raises(BufferError, match="unused DLPack capsule"):
        el.from_dlpack(capsule)


def test_producer_as_out(produce):
    out = produce(counting(), shape=(2,), strides=(2,))
    assert el.einsum("i->i", np.float32([7, 8]), out=out) is out
    assert out.array.tolist() == [7, 1, 8, 3]


@pytest.mark.parametrize(("flag", "error"), [(READ_ONLY, ValueError), (IS_COPIED, BufferError)])
def test_out_that_would_not_take_the_result(flag, error):
    out = Producer(counting(), flags=flag)
    with pytest.raises(error, match="einsum: out "):
        el.einsum("i->i", np.ones(4, "float32"), out=out)
    assert_same(out.array, counting())


def test_memory_lives_until_the_last_user_is_gone(produce):
    producer = produce(counting())
    tensor = el.from_dlpack(producer)
    users = [np.from_dlpack(tensor), np.asarray(tensor), tensor.__dlpack__(), tensor]
    assert address(users[0]) == address(producer.array)
    del tensor
    while users:
        assert producer.deletions == 0
        users.pop()
    assert producer.deletions == 1


def test_last_reference_dropped_on_another_thread_without_the_gil():
    source, producer = counting(), Producer(counting())
    alive = weakref.ref(source)
    exports = [take(el.from_dlpack(x).__dlpack__(max_version=(1, 3))) for x in (source, producer)]
    del source
    gc.collect()
    assert alive() is not None and producer.deletions == 0
    for managed in exports:
        worker = threading.Thread(target=managed.deleter, args=[ctypes.addressof(managed)])
        worker.start()
        worker.join()
    assert alive() is None and producer.deletions == 1


def test_packed_nibbles_come_low_half_first():
    memory = np.uint8([0xF1, 0x87, 0x03])
    signed = Producer(memory, code=0, bits=4, shape=(5,))
    assert_same(el.astype(signed, el.int8), np.int8([1, -1, 7, -8, 3]))
    assert_same(el.from_dlpack(signed), np.array([1, -1, 7, -8, 3], "int4"))
    strided = Producer(memory, code=1, bits=4, shape=(2, 2), strides=(1, 3))
    assert_same(el.astype(strided, el.int8), np.int8([[1, 8], [15, 3]]))
    assert_same(el.from_dlpack(strided), np.array([[1, 8], [15, 3]], "uint4"))
    padded = Producer(memory, code=0, bits=4, flags=PADDED)
    assert_same(el.astype(padded, el.int8), np.int8([1, 7, 3]))


def test_nibbles_go_out_packed_or_flagged():
    packed = el.astype(bytes([1, 15, 7, 8]), el.uint4).__dlpack__(max_version=(1, 3))
    assert (peek(packed).flags, peek(packed).tensor.bits) == (0, 4)
    assert ctypes.string_at(peek(packed).tensor.data, 2) == b"\xf1\x87"
    padded = el.from_dlpack(small((3,), "int4"))
    capsule = padded.__dlpack__(max_version=(1, 3))
    assert peek(capsule).flags == PADDED
    with pytest.raises(BufferError, match="max_version"):
        padded.__dlpack__()


def test_read_only_memory_is_never_handed_out_as_writable():
    source = counting()
    source.flags.writeable = False
    tensor = el.from_dlpack(source)
    assert not np.asarray(tensor).flags.writeable
    assert not np.from_dlpack(tensor).flags.writeable
    assert address(el.from_dlpack(tensor.__dlpack__())) != address(source)
    with pytest.raises(BufferError, match="read-only"):
        tensor.__dlpack__(copy=False)


def test_export_options():
    source = counting()
    tensor = el.from_dlpack(source)
    assert tensor.__dlpack_device__() == (1, 0)
    assert repr(tensor) == "einloom.Tensor(shape=(4,), dtype=float32)"
    assert address(np.from_dlpack(tensor, device="cpu", copy=False)) == address(source)
    for copy in np.from_dlpack(tensor, copy=True), np.array(tensor):
        assert not np.shares_memory(copy, source)
        assert_same(copy, source)
    assert_same(np.asarray(tensor, "int8"), np.int8(source))
    with pytest.raises(BufferError, match="dl_device"):
        tensor.__dlpack__(dl_device=(2, 0))
    with pytest.raises(ValueError, match="stream"):
        tensor.__dlpack__(stream=1)


def test_tensor_has_no_constructor():
    with pytest.raises(TypeError):
        el.Tensor()
    with pytest.raises(TypeError):
        el.Tensor.__new__(el.Tensor)
