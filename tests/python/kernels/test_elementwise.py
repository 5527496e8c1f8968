"""Every elementwise function against NumPy, on each type that it takes and on its edge values."""

import ml_dtypes
import numpy as np
import pytest
import scipy.special
from arrays import COMPLEX, FLOATS, SIGNED, UNSIGNED, assert_same, small
from comparisons import assert_close, check_cases

import einloom as el

COMPARISONS = "equal not_equal less less_equal greater greater_equal"
EXACT = f"""abs isfinite isinf isnan logical_not real imag floor ceil trunc
    add multiply maximum minimum logical_and logical_or logical_xor {COMPARISONS}"""
NUMERIC = "conj negative positive sign square round subtract floor_divide remainder"
BITWISE = "bitwise_invert bitwise_and bitwise_or bitwise_xor"
SHIFTS = "bitwise_left_shift bitwise_right_shift"
EXACT_FLOAT = "sqrt reciprocal signbit divide copysign nextafter"
ANALYTIC = """exp expm1 log log1p log2 log10 sin cos tan sinh cosh tanh
    asin acos atan asinh acosh atanh pow"""
REAL_ANALYTIC = "erf atan2 hypot logaddexp"


def oracle(name):
    return scipy.special.erf if name == "erf" else getattr(np, name)


def arity(name):
    return getattr(oracle(name), "nin", 1)


def every_pair(values):
    return tuple(grid.ravel() for grid in np.meshgrid(values, values))


def integer_edges(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    values = {low, low + 1, -7, -2, -1, 0, 1, 2, 3, 7, 8, 63, 64, high // 2 + 2, high - 1, high}
    return np.array(sorted(value for value in values if low <= value <= high), dtype)


def float_edges(dtype):
    info = ml_dtypes.finfo(np.dtype(dtype))
    values = [0, info.smallest_subnormal, info.tiny, 1e-3, 0.1, 0.5, 1, 1.5, 2.5, 3, 20, 100]
    values = np.array([*map(float, values), float(info.max), np.inf])
    return np.array([*values, *-values, np.nan]).astype(dtype)


def compute(names, x, y):
    """By name, each function's result and its operands."""
    names = names.split()
    results = el.jit(lambda *xs: [getattr(el, n)(*xs[: arity(n)]) for n in names])(x, y)
    return [(n, result, (x, y)[: arity(n)]) for n, result in zip(names, results, strict=True)]


def check_exactly(names, x, y):
    for name, result, operands in compute(names, x, y):
        with np.errstate(all="ignore"):
            if x.dtype.name == "bfloat16" and name != "nextafter":
                # ml_dtypes has its own ideas on zeros and NaNs.
                expected = oracle(name)(*(each.astype("float32") for each in operands))
                expected = expected if expected.dtype == bool else expected.astype(x.dtype)
            else:
                expected = oracle(name)(*operands)
        assert result.dtype == expected.dtype, name
        if result.dtype.name in FLOATS:
            result, expected = result.astype("float64"), expected.astype("float64")
            if name not in ("maximum", "minimum", "nextafter"):  # NumPy varies with the type
                zeros = expected == 0
                assert (np.signbit(result) == np.signbit(expected))[zeros].all(), name
        np.testing.assert_array_equal(result, expected, err_msg=name)


def test_every_function_is_tested():
    from einloom._trace.rules import RULES

    groups = EXACT, NUMERIC, BITWISE, SHIFTS, EXACT_FLOAT, ANALYTIC, REAL_ANALYTIC
    assert set(" ".join(groups).split()) == set(RULES) <= set(dir(el))


def test_bool():
    check_exactly(f"{EXACT} {BITWISE}", *every_pair(np.array([False, True])))


@pytest.mark.parametrize("dtype", SIGNED + UNSIGNED)
def test_integers(dtype):
    x, y = every_pair(integer_edges(dtype))
    check_exactly(f"{EXACT} {NUMERIC} {BITWISE} {SHIFTS}", x, y)
    assert_same(el.pow(x[y >= 0], y[y >= 0]), x[y >= 0] ** y[y >= 0])


@pytest.mark.parametrize("dtype", FLOATS)
def test_exact_floats(dtype):
    check_exactly(f"{EXACT} {NUMERIC} {EXACT_FLOAT}", *every_pair(float_edges(dtype)))


@pytest.mark.parametrize("dtype", FLOATS)
def test_transcendentals(dtype):
    info = ml_dtypes.finfo(np.dtype(dtype))
    for name, result, operands in compute(
        f"{ANALYTIC} {REAL_ANALYTIC}", *every_pair(float_edges(dtype))
    ):
        with np.errstate(all="ignore"):
            expected = oracle(name)(*(x.astype("float64") for x in operands)).astype(dtype)
        assert result.dtype == dtype
        # The sum in logaddexp can cancel.
        atol = float(info.eps if name == "logaddexp" else 2 * info.smallest_subnormal)
        np.testing.assert_allclose(
            *(each.astype("float64") for each in (result, expected)),
            rtol=4 * float(info.eps),
            atol=atol,
            err_msg=name,
        )


@pytest.mark.parametrize("dtype", COMPLEX)
def test_complex(dtype):
    real, imaginary = every_pair(np.array([-2.5, -0.5, -0.0, 0.0, 0.25, 1.5]))
    x = np.stack([real, imaginary], 1).view("complex128").astype(dtype)[:, 0]
    x = x[x != 0]
    names = f"""{ANALYTIC} abs isfinite isinf isnan real imag conj add subtract multiply divide
        equal not_equal negative positive sign square round sqrt reciprocal logical_not"""
    tolerance = 40 * np.finfo(dtype).eps
    for name, result, operands in compute(names, x, np.roll(x, 5)):
        expected = oracle(name)(*operands)
        assert result.dtype == expected.dtype, name
        np.testing.assert_allclose(result, expected, tolerance, tolerance, err_msg=name)


def test_operators_and_weak_numbers():
    binary = ["+", "-", "*", "/", "//", "%", "&", "|", "^", "<", "<=", ">", ">=", "==", "!="]
    cases = [f"{x} {op} {y}" for op in binary for x, y in ("ab", "a3", "3a")]
    cases += ["-a", "+a", "~a", "abs(a)", "a << 2", "1 << b", "a >> b", "a ** b", "2 ** b"]
    cases += ["a * 0.5", "c * 0.5", "c + 1", "c * 1j", "a + True", "c + np.float64(2)"]
    cases += ["np.arange(4, dtype='int16') - a", "np.float32(2) * c", "a ** 0", "a ** 5"]
    cases += ["b < 300", "b > -1", "a == 2**63", "xp.where(a, c, 0)", "xp.where(a > 0, 1, 0.5)"]
    check_cases(cases, small((3, 4), "int8"), small((4,), "uint8") + 1, small((3, 1)))


def test_known_exponents():
    cases = [f"a ** {power}" for power in (-2, -1, 0, 0.5, 1, 2, 2.0, 3, 8, 9, 1.5)]
    check_cases(cases, np.array([0, 0.3, 1, 7.5, -2], "float32"), compare=assert_close)


def test_integers_of_either_sign_compare_by_value():
    a, b = np.meshgrid(integer_edges("int64"), integer_edges("uint64"))
    check_cases([f"xp.{name}(a, b)" for name in COMPARISONS.split()], a, b)


def test_clip():
    cases = ["xp.clip(a, -1, 2)", "xp.clip(a, min=b)", "xp.clip(a, max=0.5)", "xp.clip(a)"]
    cases += ["xp.clip(c, -1000, 1)", "xp.clip(c, 1, 1000)"]
    check_cases(cases, np.array([-3, 0, np.nan, 5], "float32"), small((2, 4)), small((9,), "int8"))


@pytest.mark.parametrize(
    ("a", "b", "result"),
    [
        ("int64", "float16", "float16"),
        ("float16", "bfloat16", "float32"),
        ("uint8", "int8", "int16"),
        ("int4", "bfloat16", "bfloat16"),
        ("float8_e5m2", "float32", "float32"),
    ],
)
def test_promotion(a, b, result):
    x, y = small((5,), a), small((5,), b)
    assert_same(el.multiply(x, y), (x.astype("float32") * y.astype("float32")).astype(result))


def test_integers_become_floats():
    cases = ["xp.sqrt(a)", "xp.sqrt(b)", "a / b", "xp.hypot(a, 1)"]
    check_cases(cases, np.array([1, 4], "int16"), np.array([9, 2], "int32"), compare=assert_close)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: el.bitwise_and(small((2,)), 1), TypeError, "float32, but bool or an integer"),
        (lambda: el.maximum(small((2,), "complex64"), 0), TypeError, "maximum: .* complex64"),
        (lambda: el.negative(small((2,), "bool")), TypeError, "negative: the type is bool"),
        (lambda: el.exp(small((2,), "float8_e5m2")), TypeError, "only for storage"),
        (lambda: el.add(small((2,), "int8"), 300), ValueError, "300 is out of the range of int8"),
        (lambda: el.add(small((2,)), 10**400), ValueError, "too large for float32"),
        (lambda: el.pow(small((2,), "int8"), -1), ValueError, "cannot be negative"),
        (lambda: el.add(small((2, 3)), small((4,))), ValueError, r"\(2, 3\) and \(4,\)"),
        (lambda: el.exp("x"), TypeError, "exp: operand 0 is of type str"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64", "uint64"])
def test_a_run_time_int_compares_by_value(dtype):
    x = np.array([np.iinfo(dtype).min, 0, 1, 127, np.iinfo(dtype).max], dtype)
    for n in -(2**62), -129, -128, -1, 0, 1, 127, 128, 255, 256, 257, 2**62:
        assert el.less(x, n).tolist() == [each < n for each in x.tolist()]
        assert el.greater_equal(n, x).tolist() == [n >= each for each in x.tolist()]
        assert el.equal(x, n).tolist() == [each == n for each in x.tolist()]
        assert el.logical_and(x, n).tolist() == [bool(each and n) for each in x.tolist()]
