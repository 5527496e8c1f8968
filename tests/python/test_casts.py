"""Every cast, on the values where casts go wrong, against exact arithmetic."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from arrays import ALL, COMPLEX, assert_same

import einloom as el

FLOATS = [name for name in ALL if "float" in name]
INTEGERS = [name for name in ALL if "int" in name]


def round_once(value, name):
    """An int or a float, rounded to nearest even in a float type."""
    if value == 0 or math.isnan(value):
        return float(value)
    info = ml_dtypes.finfo(name)
    overflow = math.nan if name == "float8_e4m3fn" else math.copysign(math.inf, value)
    if math.isinf(value):
        return overflow
    exponent = value.bit_length() if isinstance(value, int) else math.frexp(value)[1]
    step = Fraction(2) ** (max(exponent - 1, info.minexp) - info.nmant)
    rounded = abs(round(Fraction(value) / step) * step)
    return overflow if rounded > float(info.max) else math.copysign(float(rounded), value)


def cast(value, name):
    if name == "bool":
        return value != 0
    if name in COMPLEX:
        part = "float32" if name == "complex64" else "float64"
        return complex(round_once(value.real, part), round_once(value.imag, part))
    if name in FLOATS:
        return round_once(value, name)
    info = ml_dtypes.iinfo(name)
    if isinstance(value, int):
        return (value - info.min) % 2**info.bits + info.min
    return 0 if math.isnan(value) else int(max(info.min, min(info.max, value)))


def edges():
    """Each type's limits and ties, with neighbours that a second rounding would lose."""
    points = {0.5, 1.5, 2.5, 0.1, 1e300}
    for name in INTEGERS:
        top = ml_dtypes.iinfo(name).max
        points |= {top - 1, top, top + 1, top + 2}
    for name in FLOATS:
        info = ml_dtypes.finfo(name)
        tiny, half = float(info.smallest_subnormal), 2.0 ** -(info.nmant + 1)
        largest = float(info.max)
        points |= {tiny, tiny / 2, tiny * 1.5, float(info.smallest_normal), largest}
        points |= {1 + half, 1 + 3 * half, largest + math.ldexp(half, math.frexp(largest)[1] - 1)}
        for power in 14, 30, 62:
            tie = 2**power + (2**power >> (info.nmant + 1))
            points |= {tie - 1, tie, tie + 1}
    for scale in 2.0**-10, 2.0**-23, 2.0**-52:
        points |= {float(p) * (1 + s) for p in points if p < 1e39 for s in (scale, -scale)}
    ordered = sorted(points)
    return [0, -0.0, math.nan, math.inf, -math.inf, *ordered, *(-p for p in ordered)]


EDGES = edges()


def sources(name):
    """Python numbers that the type holds exactly: all of them, if it has few."""
    if name == "bool":
        return [False, True] * 20
    if name in COMPLEX:
        return [cast(complex(x, y), name) for x, y in zip(EDGES, EDGES[::-1], strict=True)]
    if name.startswith("float8"):
        return np.arange(256, dtype="uint8").view(name).astype("float64").tolist()
    extra = range(-128, 128) if name in INTEGERS else []
    return list({repr(v): v for v in (cast(x, name) for x in [*EDGES, *extra])}.values())


def to_array(values, name):
    wide = "float64" if name in FLOATS else "int8" if name.endswith("int4") else name
    with np.errstate(invalid="ignore"):
        return np.array(values, wide).astype(name)


def assert_cast(actual, values, target):
    expected = to_array([cast(value, target) for value in values], target)
    assert_same(actual, expected)
    if target in FLOATS:
        zeros = expected == 0
        assert actual[zeros].tobytes() == expected[zeros].tobytes()


@pytest.mark.parametrize("source", ALL)
def test_casts_from(source):
    values = sources(source)
    x = to_array(values, source)
    for target in ALL:
        if source in COMPLEX and target not in [*COMPLEX, "bool"]:
            with pytest.raises(TypeError, match="imaginary part"):
                el.astype(x, target)
            continue
        try:
            assert_cast(el.astype(x, target), values, target)
        except Exception as error:
            error.add_note(f"{source} -> {target}")
            raise


@pytest.mark.parametrize("source", ["float16", "bfloat16"])
def test_every_16_bit_float_widens_and_comes_back(lowering, source):
    x = np.arange(2**16, dtype="uint16").view(source)
    with np.errstate(invalid="ignore"):
        wide = el.astype(x, el.float32)
        assert_same(wide, x.astype("float32"))
        assert_same(el.astype(wide, source), x)


def test_only_the_meaningful_bits_of_a_byte_count(lowering):
    raw = np.uint8([0, 2, 0x17, 0xF8])
    assert el.astype(raw.view("bool"), el.int8).tolist() == [0, 1, 1, 1]
    assert el.astype(raw.view("int4"), el.int8).tolist() == [0, 2, 7, -8]


def test_cast_to_the_same_type_is_a_new_array():
    x = np.arange(3)
    assert not np.shares_memory(el.astype(x, x.dtype), x)
    assert el.astype(x, x.dtype, copy=False) is x
    assert el.astype(x, el.int8, copy=False).dtype == "int8"


@pytest.mark.parametrize(
    ("name", "spelling"),
    [
        ("float8_e4m3fn", "f8E4M3FN"),
        ("float8_e5m2", "f8E5M2"),
        ("float16", "f16"),
        ("bfloat16", "bf16"),
        ("float32", "f32"),
    ],
)
def test_python_float_rounds_once_to_its_argument(name, spelling):
    source = f"func.func @same(%x: {spelling}) -> {spelling} {{ return %x : {spelling} }}"
    same = el.compile(source)["same"]
    values = [float(value) for value in EDGES]
    assert_cast(np.stack([np.asarray(same(value)) for value in values]), values, name)
