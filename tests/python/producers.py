"""DLPack producers made by hand, to say what no framework would."""

import ctypes as c

import numpy as np

READ_ONLY, IS_COPIED, PADDED = 1, 2, 4
_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_Deleter = c.CFUNCTYPE(None, c.c_void_p)


class DLTensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("device", c.c_int32 * 2),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


class Legacy(c.Structure):
    _fields_ = (("tensor", DLTensor), ("context", c.c_void_p), ("deleter", _Deleter))


class Versioned(c.Structure):
    _fields_ = (
        ("version", c.c_uint32 * 2),
        ("context", c.c_void_p),
        ("deleter", _Deleter),
        ("flags", c.c_uint64),
        ("tensor", DLTensor),
    )


def _api(name, result, *arguments):
    return c.PYFUNCTYPE(result, *arguments)((name, c.pythonapi))


_new_capsule = _api("PyCapsule_New", c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)
_capsule_pointer = _api("PyCapsule_GetPointer", c.c_void_p, c.py_object, c.c_char_p)
_rename_capsule = _api("PyCapsule_SetName", c.c_int, c.py_object, c.c_char_p)


def peek(capsule):
    """The contents of a versioned capsule, which must stay alive."""
    return Versioned.from_address(_capsule_pointer(capsule, b"dltensor_versioned"))


def take(capsule):
    """The contents of a versioned capsule, whose deleter the caller must run."""
    managed = peek(capsule)
    _rename_capsule(capsule, b"used_dltensor_versioned")
    return managed


class Producer:
    """Exports the memory of `array`, with any field of its description replaced."""

    def __init__(self, array, *, legacy=False, flags=0, major=1, deleter=True, **fields):
        self.array, self.legacy, self.exports, self.deletions = array, legacy, 0, 0
        shape = fields.pop("shape", array.shape)
        strides = fields.pop("strides", None)
        described = {
            "data": array.ctypes.data,
            "device": (1, 0),
            "ndim": len(shape),
            "code": _CODES[array.dtype.kind],
            "bits": 8 * array.itemsize,
            "lanes": 1,
            "shape": (c.c_int64 * len(shape))(*shape),
            "strides": strides and (c.c_int64 * len(strides))(*strides),
        }
        self.managed = Legacy() if legacy else Versioned(version=(major, 3), flags=flags)
        self.managed.tensor = DLTensor(**described | fields)
        if deleter:
            self.managed.deleter = _Deleter(self._delete)

    def _delete(self, _):
        self.deletions += 1

    def __dlpack__(self, **options):
        if self.legacy and options:
            raise TypeError("unexpected keyword argument")
        self.exports += 1
        name = b"dltensor" if self.legacy else b"dltensor_versioned"
        return _new_capsule(c.addressof(self.managed), name, None)

    def __dlpack_device__(self):
        return tuple(self.managed.tensor.device)


@c.PYFUNCTYPE(c.c_int, c.py_object, c.POINTER(c.c_void_p))
def _export(producer, out):
    producer.exports += 1
    out[0] = c.addressof(producer.managed)
    return 0


# DLPackExchangeAPI: the version 1.3, no older table, no allocator, and the exporter.
_TABLE = (c.c_uint64 * 7)(1 + (3 << 32), 0, 0, c.cast(_export, c.c_void_p).value)
_TABLE_NAME = b"dlpack_exchange_api"  # A capsule only borrows its name.


class ExchangeProducer(Producer):
    """Can be read through the C exchange API alone."""

    __dlpack_c_exchange_api__ = _new_capsule(c.addressof(_TABLE), _TABLE_NAME, None)
    __dlpack__ = None


def address(array):
    return np.asarray(array).ctypes.data
