"""Each op of arith, math and complex, applied to the elements of tensors."""

import itertools

import numpy as np
import pytest
import scipy.special
from programs import check, compare, function, mlir_type

import einloom as el

pytestmark = [
    pytest.mark.usefixtures("lowering"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


def check_ops(table, tolerance=0):
    """Each entry is an op, such as "arith.addf %a, %b : T", its result and its operands."""
    sources = []
    for number, (op, (expected, *inputs)) in enumerate(table.items()):
        operands = dict(zip(("xa", "xb", "xc"), inputs, strict=False))
        element, result = mlir_type(inputs[0][0]), mlir_type(expected[0])
        values, types = (", ".join(sign + name for name in operands) for sign in "%$")
        block = ", ".join(f"%{name[1]}: {mlir_type(x[0])}" for name, x in operands.items())
        body = f"""%e = tensor.empty() : $r
            %r = linalg.map ins({values} : {types}) outs(%e : $r) ({block}, %o: {result}) {{
              {op.replace("T", element) if "=" in op else "%y = " + op.replace("T", element)}
              linalg.yield %y : {result}
            }}"""
        sources.append(function(f"f{number}", body, operands, {"r": expected}))
    module = el.compile("".join(sources))
    wrong = []
    for number, (op, (expected, *inputs)) in enumerate(table.items()):
        try:
            compare(module[f"f{number}"](*inputs), expected, tolerance)
        except AssertionError as error:
            wrong.append(f"{op}{error}")
    assert not wrong, "\n".join(wrong)


def pairs(values, dtype):
    return [np.array(x, dtype) for x in zip(*itertools.product(values, repeat=2), strict=True)]


@pytest.mark.parametrize("bits", [8, 32, 64])
def test_integer_ops(bits):
    top = 2 ** (bits - 1)
    a, b = pairs([0, 1, -1, 2, -7, 7, 100, top - 1, -top], f"int{bits}")
    ua, ub, shift = a.view(f"uint{bits}"), b.view(f"uint{bits}"), b & 7

    def exact(operation, *operands):
        """In Python's integers, wrapped; 0 for a zero divisor."""
        values = []
        for arguments in zip(*(x.tolist() for x in operands), strict=True):
            try:
                values.append(operation(*arguments) % (2 * top))
            except ZeroDivisionError:
                values.append(0)
        return np.array(values, ua.dtype)

    def truncated(x, y):
        return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)

    binary = {
        "addi": a + b,
        "subi": a - b,
        "muli": a * b,
        "andi": a & b,
        "ori": a | b,
        "xori": a ^ b,
        "maxsi": np.maximum(a, b),
        "minsi": np.minimum(a, b),
        "maxui": np.maximum(ua, ub),
        "minui": np.minimum(ua, ub),
        "divsi": exact(truncated, a, b),
        "remsi": exact(lambda x, y: x - y * truncated(x, y), a, b),
        "floordivsi": exact(lambda x, y: x // y, a, b),
        "ceildivsi": exact(lambda x, y: -(-x // y), a, b),
        "divui": exact(lambda x, y: x // y, ua, ub),
        "remui": exact(lambda x, y: x % y, ua, ub),
        "ceildivui": exact(lambda x, y: -(-x // y), ua, ub),
    }
    check_ops(
        {f"arith.{op} %a, %b : T": (result, a, b) for op, result in binary.items()}
        | {
            "arith.shli %a, %b : T": (a << shift, a, shift),
            "arith.shrsi %a, %b : T": (a >> shift, a, shift),
            "arith.shrui %a, %b : T": (ua >> shift.view(ua.dtype), a, shift),
            "arith.cmpi slt, %a, %b : T": (a < b, a, b),
            "arith.cmpi uge, %a, %b : T": (ua >= ub, a, b),
            "arith.select %c, %a, %b : T": (np.where(a > 1, a, b), a, b, a > 1),
            "%s, %y = arith.addui_extended %a, %b : T, i1": (ua + ub < ua, a, b),
            "%l, %y = arith.mulsi_extended %a, %b : T": (
                exact(lambda x, y: x * y >> bits, a, b),
                a,
                b,
            ),
            "%l, %y = arith.mului_extended %a, %b : T": (
                exact(lambda x, y: x * y >> bits, ua, ub),
                a,
                b,
            ),
            "math.absi %a : T": (abs(a), a),
            "math.ipowi %a, %b : T": (a**shift, a, shift),
            "math.ctpop %a : T": (exact(int.bit_count, ua), a),
            "math.ctlz %a : T": (exact(lambda x: bits - x.bit_length(), ua), a),
            "math.cttz %a : T": (exact(lambda x: (x & -x).bit_length() - 1 if x else bits, ua), a),
        }
    )


FLOATS = {"float16": 2e-3, "bfloat16": 2e-2, "float32": 2e-6, "float64": 1e-14}
SPECIAL = [0, -0.0, 0.25, -0.5, 1, -1, 1.5, 2.5, -2.5, 9, np.inf, -np.inf, np.nan]


@pytest.mark.parametrize("name", FLOATS)
def test_float_ops(name):
    a, b = pairs(SPECIAL, name)
    x, y = a.astype("float64"), b.astype("float64")
    binary = {
        "arith.addf": x + y,
        "arith.subf": x - y,
        "arith.mulf": x * y,
        "arith.divf": x / y,
        "arith.remf": np.fmod(x, y),
        "arith.maximumf": np.maximum(x, y),
        "arith.minimumf": np.minimum(x, y),
        "arith.maxnumf": np.fmax(x, y),
        "arith.minnumf": np.fmin(x, y),
        "math.copysign": np.copysign(x, y),
    }
    unary = {
        "arith.negf": -x,
        "math.absf": abs(x),
        "math.ceil": np.ceil(x),
        "math.floor": np.floor(x),
        "math.trunc": np.trunc(x),
        "math.roundeven": np.rint(x),
        "math.round": np.copysign(np.floor(abs(x) + 0.5), x),
    }
    numbers = np.nan_to_num(x).clip(-9, 9).astype(name)
    one = np.ones_like(a)
    check_ops(
        {f"{op} %a, %b : T": (result.astype(name), a, b) for op, result in binary.items()}
        | {f"{op} %a : T": (result.astype(name), a) for op, result in unary.items()}
        | {
            "math.fma %a, %b, %c : T": ((x * y + 1).astype(name), a, b, one),
            "math.clampf %a to [%b, %c] : T": (
                numbers.clip(-1, 1).astype(name),
                numbers,
                -one,
                one,
            ),
            "arith.cmpf olt, %a, %b : T": (x < y, a, b),
            "arith.cmpf une, %a, %b : T": (x != y, a, b),
            "math.isnan %a : T": (np.isnan(x), a),
            "math.isinf %a : T": (np.isinf(x), a),
            "math.isfinite %a : T": (np.isfinite(x), a),
            "math.isnormal %a : T": (np.isfinite(x) & (x != 0), a),
        }
    )


@pytest.mark.parametrize("name", FLOATS)
def test_transcendentals(name):
    a, b = pairs(SPECIAL, name)
    x, y = a.astype("float64"), b.astype("float64")
    powers = np.arange(len(a), dtype="int32") % 7 - 3
    names = "acos acosh asin asinh atan atanh cbrt cos cosh exp exp2 expm1 log log10 log1p log2"
    unary = {op: getattr(np, op)(x) for op in f"{names} sin sinh sqrt tan tanh".split()}
    unary |= {"erf": scipy.special.erf(x), "erfc": scipy.special.erfc(x), "rsqrt": 1 / np.sqrt(x)}
    check_ops(
        {f"math.{op} %a : T": (result.astype(name), a) for op, result in unary.items()}
        | {
            "math.atan2 %a, %b : T": (np.atan2(x, y).astype(name), a, b),
            "math.powf %a, %b : T": ((x**y).astype(name), a, b),
            "math.fpowi %a, %b : T, i32": ((x**powers).astype(name), a, powers),
            "%s, %y = math.sincos %a : T": (np.cos(x).astype(name), a),
        },
        FLOATS[name],
    )


def test_conversions():
    n, x = np.int16([0, -1, 300, -32768]), np.float32([np.nan, -1.9, 1e30, -1e30, 200.5])
    check_ops(
        {
            "arith.extsi %a : T to i64": (n.astype("int64"), n),
            "arith.extui %a : T to i64": (n.view("uint16").astype("int64"), n),
            "arith.trunci %a : T to i8": (n.astype("int8"), n),
            "arith.sitofp %a : T to f32": (n.astype("float32"), n),
            "arith.uitofp %a : T to f32": (n.view("uint16").astype("float32"), n),
            "arith.fptosi %a : T to i8": (np.int8([0, -1, 127, -128, 127]), x),
            "arith.fptoui %a : T to i8": (np.uint8([0, 0, 255, 0, 200]), x),
            "arith.extf %a : T to f64": (x.astype("float64"), x),
            "arith.truncf %a : T to bf16": (x.astype("bfloat16"), x),
            "arith.bitcast %a : T to i32": (x.view("int32"), x),
            "%i = arith.index_castui %a : T to index\n%y = arith.index_cast %i : index to i32": (
                n.view("uint16").astype("int32"),
                n,
            ),
        }
    )


def test_scaling_ops_need_a_type_that_is_refused():
    body = """%s = arith.truncf %x : f32 to f8E8M0FNU
              %q = arith.scaling_truncf %x, %s : f32, f8E8M0FNU to f8E5M2
              %r = arith.scaling_extf %q, %s : f8E5M2, f8E8M0FNU to f32"""
    with pytest.raises(el.CompileError, match=r":\d+:\d+: error: .*f8E8M0FNU"):
        check(body, np.float32(4), x=np.float32(4))


@pytest.mark.parametrize(("name", "tolerance"), [("complex64", 1e-5), ("complex128", 1e-13)])
def test_complex_ops(name, tolerance):
    a, b = pairs([1 + 2j, -0.5 + 0.25j, 3 - 1j, 0.5, -1 - 1.5j], name)
    re, im, powers = a.real.copy(), a.imag.copy(), np.arange(len(a), dtype="int32") % 5 - 2
    unary = {
        op: getattr(np, op)(a)
        for op in ["abs", "angle", "conj", "cos", "exp", "expm1", "log", "log1p"]
    }
    unary |= {op: getattr(np, op)(a) for op in ["sign", "sin", "sqrt", "tan", "tanh"]}
    unary |= {"neg": -a, "re": re, "im": im, "rsqrt": 1 / np.sqrt(a)}
    binary = {"add": a + b, "sub": a - b, "mul": a * b, "div": a / b, "pow": a**b}
    binary |= {"eq": a == b, "neq": a != b}
    part = mlir_type(re[0])
    real_a, real_b = re.astype(name), b.real.astype(name)
    table = {
        "complex.create %a, %b : complex<T>": (a, re, im),
        "complex.powi %a, %b : T, i32": ((a**powers).astype(name), a, powers),
        "complex.atan2 %a, %b : T": (np.atan2(re, b.real).astype(name), real_a, real_b),
        f"complex.constant [1.0 : {part}, -2.0 : {part}] : T": (np.full_like(a, 1 - 2j), a),
    }
    if name == "complex64":
        table["complex.bitcast %a : T to i64"] = (a.view("int64"), a)
    check_ops(
        {f"complex.{op} %a : T": (result, a) for op, result in unary.items()}
        | {f"complex.{op} %a, %b : T": (result, a, b) for op, result in binary.items()}
        | table,
        tolerance,
    )


def test_ops_apply_to_whole_tensors_and_to_scalars():
    x = np.float32([[1, 4], [9, -16]])
    check(
        """%magnitude = math.absf %x : $x
           %root = math.sqrt %magnitude : $x
           %above = arith.cmpf ogt, %x, %root : $x
           %larger = arith.select %above, %x, %root : $above, $x
           %chosen = arith.select %flag, %root, %x : $x
           %whole = arith.fptosi %larger : $x to $whole
           %quotient = arith.divsi %n, %zero : i32""",
        {
            "above": x > np.sqrt(abs(x)),
            "chosen": np.sqrt(abs(x)),
            "whole": np.int32([[1, 4], [9, 4]]),
            "quotient": np.int32(0),
        },
        x=x,
        flag=np.True_,
        n=np.int32(7),
        zero=np.int32(0),
    )
