"""The error of each float function, in ULP, is within what docs/accuracy.md states."""

import functools
import itertools
import platform
import re
from pathlib import Path

import ml_dtypes
import mpmath
import numpy as np
import pytest
import scipy.special

import einloom as el

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

PAGE = (Path(__file__).parents[2] / "docs" / "accuracy.md").read_text()
COLUMNS = list(itertools.product(["f32", "f64"], ["fma", "no fma", "library"]))
BOUNDS = {
    name: dict(zip(COLUMNS, row.split("|"), strict=True))
    for name, row in re.findall(r"^\| `(\w+)` \|(.*)\|$", PAGE, re.MULTILINE)
}
BINARY = ["atan2", "powf"]
DTYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
SAMPLES = 50_000


def bound(name, element, variant):
    """A dash in the table stands for the C library's function."""
    cell = BOUNDS[name][element, variant].strip()
    return float(BOUNDS[name][element, "library"] if cell == "-" else cell)


def program(name, element, operation=None, shape="?", label=""):
    tensor = f"tensor<{shape}x{element}>"
    operation = operation or f"math.{name} %a" + (", %b" if name in BINARY else "")
    return f"""
        func.func @{name}(%x: {tensor}, %y: {tensor}) -> {tensor} {{  // {label}
          %r = linalg.map ins(%x, %y : {tensor}, {tensor}) outs(%x : {tensor})
              (%a: {element}, %b: {element}, %o: {element}) {{
            {operation if "=" in operation else "%v = " + operation} : {element}
            linalg.yield %v : {element}
          }}
          return %r : {tensor}
        }}"""


@pytest.fixture(scope="module")
def compiled():
    """Gives a function that compiles every function of the table in one way."""

    @functools.cache
    def build(element, variant="fma"):
        if variant == "no fma" and platform.machine() != "x86_64":
            pytest.skip("only x86-64 has a target without FMA")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("EINLOOM_REFERENCE", str(int(variant == "library")))
            text = "".join(program(name, element, label=variant) for name in BOUNDS)
            return el.compile(text, targets=["x86-64"] if variant == "no fma" else None)

    return build


def edges(dtype):
    """Where a function changes its formula, is singular, underflows or overflows."""
    info = np.finfo(dtype)
    tiny, huge, eps = (float(x) for x in (info.smallest_subnormal, info.max, info.eps))
    limits = np.array([tiny, float(info.tiny), huge, eps, 1 / eps, 2 / eps])
    points = [0, 0.5, 1, 2, 3, 4, 2**20, np.sqrt(2), np.pi / 2, np.pi, np.inf, np.nan]
    points += [*limits, *np.log(limits), *np.log2(limits), np.log(huge) + np.log(2)]
    x = np.array(points, dtype)
    x = np.concatenate([x, np.nextafter(x, dtype(0)), np.nextafter(x, dtype(np.inf))])
    return np.concatenate([x, -x])


@functools.cache
def arguments(name, element):
    dtype, rng = DTYPES[element], np.random.default_rng(0)
    # mpmath takes a thousand times as long as NumPy.
    count = 300 if element == "f64" and name.startswith("erf") else SAMPLES
    reach = 1.2 * np.log(np.finfo(dtype).max)

    def any_bits():
        return np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype)

    def uniform(limit):
        return rng.uniform(-limit, limit, count)

    if name in BINARY:
        base = np.abs(np.concatenate([any_bits(), 1 + uniform(1), 1 + uniform(1e-4)]))
        pairs = [
            np.array(list(itertools.product(edges(dtype), repeat=2))).T,
            (any_bits(), any_bits()),
            (uniform(4), uniform(4)),
            (uniform(9), np.round(uniform(30))),
            (base, rng.uniform(-reach, reach, base.size) / np.log(base)),
        ]
        x, y = np.concatenate(pairs, axis=1)
    else:
        parts = [edges(dtype), any_bits(), *map(uniform, [1, 4, 12, reach, 2**20])]
        parts += [np.exp2(uniform(30)), 1 + uniform(1) ** 9, np.round(uniform(2**19)) * np.pi / 2]
        x = y = np.concatenate(parts)
    # The multiplication makes signalling NaNs quiet.
    return (x * 1).astype(dtype), (y * 1).astype(dtype)


def exact(name, x, y):
    """The function in a type with at least 11 more bits."""
    wide = np.longdouble if x.dtype == np.float64 else np.float64
    if name.startswith("erf"):
        values = getattr(scipy.special, name)(x.astype(np.float64)).astype(wide)
        if wide is np.longdouble:
            inside = (np.abs(x) < 30) & (x != 0)
            with mpmath.workdps(25):
                values[inside] = [wide(str(getattr(mpmath, name)(v))) for v in x[inside]]
        return values
    if name == "rsqrt":
        return 1 / np.sqrt(x.astype(wide))
    if name in BINARY:
        return (np.power if name == "powf" else np.atan2)(x.astype(wide), y.astype(wide))
    return getattr(np, name)(x.astype(wide))


def ulp_errors(actual, wanted):
    """Infinite for a wrong NaN or sign. Infinity counts as the number after the largest."""
    info = ml_dtypes.finfo(actual.dtype)
    actual = actual.astype(wanted.dtype)
    one = wanted.dtype.type(1)
    top = np.ldexp(one, info.maxexp)
    near, goal = np.clip(actual, -top, top), np.clip(wanted, -top, top)
    exponent = np.frexp(np.clip(np.abs(goal), float(info.tiny), float(info.max)))[1]
    errors = np.abs(near - goal) / np.ldexp(one, exponent - 1 - info.nmant)
    errors[np.signbit(actual) != np.signbit(wanted)] = np.inf
    # Zeros and infinities are limits, and must be met exactly.
    errors[((wanted == 0) | np.isinf(wanted)) & (actual != wanted)] = np.inf
    errors[np.isnan(actual) | np.isnan(wanted)] = np.inf
    errors[np.isnan(actual) & np.isnan(wanted)] = 0
    return errors


def assert_within(limit, actual, wanted, *inputs):
    errors = ulp_errors(np.asarray(actual), wanted)
    i = errors.argmax()
    assert errors[i] <= limit, f"{[x[i] for x in inputs]} gives {actual[i]!r}, not {wanted[i]!r}"


def test_the_page_has_every_function():
    assert len(BOUNDS) == 26


@pytest.mark.parametrize("element", ["f32", "f64"])
@pytest.mark.parametrize("name", BOUNDS)
def test_error(compiled, name, element):
    x, y = arguments(name, element)
    wanted = exact(name, x, y)
    for variant in ["fma", "library", "no fma"]:
        actual = compiled(element, variant)[name](x, y)
        assert_within(bound(name, element, variant), actual, wanted, x, y)


@pytest.mark.parametrize("element", ["f16", "bf16"])
@pytest.mark.parametrize("name", BOUNDS)
def test_every_narrow_float(compiled, name, element):
    x = np.arange(2**16, dtype=np.uint16).view(DTYPES[element])
    x = np.where(np.isnan(x), x.dtype.type(np.nan), x)
    y = np.random.default_rng(0).permutation(x)
    assert_within(0.501, compiled(element)[name](x, y), exact(name, x, y), x, y)


@pytest.mark.parametrize("element", ["f32", "f64"])
@pytest.mark.parametrize("name", BOUNDS)
def test_bits_do_not_depend_on_position(compiled, name, element):
    function = compiled(element)[name]
    x, y = arguments(name, element)
    together = function(x, y)
    for i in np.random.default_rng(0).choice(x.size, 200):
        np.testing.assert_array_equal(function(x[i : i + 1], y[i : i + 1]), together[i])


@pytest.mark.parametrize("element", ["f32", "f64"])
def test_exact_results(compiled, element):
    dtype = DTYPES[element]
    info = np.finfo(dtype)

    def call(name, x, y=None):
        x = np.array(x, dtype)
        return compiled(element)[name](x, x if y is None else np.full_like(x, y)).tolist()

    exponents = list(range(info.minexp - info.nmant, info.maxexp))
    powers = [2.0**n for n in exponents]
    assert call("exp2", exponents) == powers
    assert call("log2", powers) == exponents
    assert call("log10", [10**n for n in range(11)]) == list(range(11))
    assert call("powf", range(-20, 20), 5) == [n**5 for n in range(-20, 20)]
    assert call("exp", [0]) == call("cos", [0]) == call("cosh", [0]) == call("erfc", [0]) == [1]
    assert call("tanh", [-np.inf, 20]) == call("erf", [-np.inf, 6]) == [-1, 1]


@pytest.mark.parametrize("element", ["f32", "f64"])
@pytest.mark.parametrize("name", ["sin", "cos", "tanh", "erf"])
def test_bounded_functions_never_pass_one(compiled, name, element):
    x = np.linspace(-20, 20, 1_000_000, dtype=DTYPES[element])
    assert np.abs(compiled(element)[name](x, x)).max() <= 1


@pytest.mark.parametrize("exponent", [-1.0, 0.5, 2.0, 3.0])
def test_constant_exponents(exponent):
    operation = f"%c = arith.constant {exponent} : f32  %v = math.powf %a, %c"
    power = el.compile(program("power", "f32", operation))["power"]
    x, _ = arguments("exp", "f32")
    assert_within(1.5, power(x, x), exact("powf", x, np.full_like(x, exponent)), x)
