"""Mistakes raise, and never crash."""

import gc
import subprocess
import sys
from pathlib import Path

import pytest

import einloom as el
from einloom import ir
from einloom.dialects import arith, func, scf, tensor


def test_every_builder_with_wrong_types():
    script = Path(__file__).with_name("misuse.py")
    done = subprocess.run([sys.executable, script, "0", "60"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-100:] + done.stderr
    built = [int(line.split()[1]) for line in done.stdout.splitlines()]
    assert len(built) > 300 and sum(count > 0 for count in built) > 0.9 * len(built)


def test_value_of_a_dropped_module(function):
    (stray,) = function("f32")[2]
    gc.collect()
    _, point, (x,) = function("f32")
    assert stray.type == x.type
    with point:
        add = arith.AddFOp(x, x)
        for misuse in (
            lambda: arith.AddFOp(x, stray),
            lambda: point.insert(arith.NegFOp(stray, ip=False)),
            lambda: add.operands.__setitem__(0, stray),
            lambda: x.replace_all_uses_with(stray),
        ):
            with pytest.raises(ValueError, match="another module"):
                misuse()
    assert point.block.operations == (add,)


def test_other_context(function):
    _, point, (x,) = function("f32")
    with ir.Context():
        _, _, (y,) = function("f32")
        location, attribute = ir.Location.unknown(), ir.UnitAttr.get()
    for misuse in (
        lambda: arith.AddFOp(x, y, ip=point),
        lambda: arith.AddFOp(x, x, results=[y.type], ip=point),
        lambda: arith.AddFOp(x, x, loc=location, ip=point),
        lambda: point.block.add_argument(y.type),
        lambda: point.block.owner.attributes.__setitem__("a", attribute),
    ):
        with pytest.raises(ValueError, match="another context"):
            misuse()


def test_no_context():
    with pytest.raises(ValueError, match="there is no context"):
        ir.F32Type.get()


def test_erased_ops(function):
    _, point, (x,) = function("f32")
    with point:
        first = arith.NegFOp(x)
        second = arith.NegFOp(first)
    with pytest.raises(ValueError, match="cannot be erased while"):
        first.erase()
    value, before = first.result, ir.InsertionPoint(second)
    point.block.owner.erase()
    for misuse in (
        first.erase,
        first.verify,
        lambda: str(second),
        lambda: value.type,
        lambda: x.owner,
        lambda: point.block.arguments,
        lambda: arith.NegFOp(value),
        lambda: arith.ConstantOp(ir.F32Type.get(), 1, ip=before),
    ):
        with pytest.raises(ValueError, match="erased"):
            misuse()


def test_values_out_of_scope(function):
    module, point, (x,) = function("f32")
    detached = arith.NegFOp(x)
    with point:
        user = arith.NegFOp(detached)
        func.ReturnOp([])
    assert '"arith.negf"' in str(module)
    with pytest.raises(el.CompileError, match="not defined in a region"):
        el.compile(module)
    detached.move_after(user)
    with pytest.raises(el.CompileError, match="does not dominate"):
        el.compile(module)
    detached.move_before(user)
    assert module.operation.verify()


def test_mistakes_that_crash_the_verifier(function):
    for build in (
        lambda x, flags, i: tensor.ConcatOp(x.type, -1, [x]),
        lambda x, flags, i: arith.SelectOp(flags, i, i),
        lambda x, flags, i: tensor.ExpandShapeOp(x.type, x, [[-1]], [], [4]),
    ):
        module, point, arguments = function("tensor<4xf32>", "tensor<4xi1>", "i8")
        with point:
            op = build(*arguments)
            func.ReturnOp([])
        assert f'"{op.name}"' in str(module)
        with pytest.raises(el.CompileError):
            op.verify()
        with pytest.raises(el.CompileError):
            el.compile(module)


def test_an_op_is_verified_without_its_neighbours(function):
    module, point, (x,) = function("f32")
    with point:
        assert arith.AddFOp(x, x).verify()
        end = func.ReturnOp([x])
    with pytest.raises(el.CompileError, match="has 1 operands, but enclosing function"):
        end.verify()
    end.erase()
    assert func.ReturnOp([], ip=point).verify()
    arith.NegFOp(x, ip=False)
    assert "arith.addf %arg0, %arg0" in str(module)


def test_op_inside_itself(function):
    module, point, _ = function()
    for op in module.operation, point.block.owner:
        with pytest.raises(ValueError, match="inside itself"):
            point.insert(op)


def test_deep_nesting(function):
    _, point, (condition,) = function("i1")
    with pytest.raises(ValueError, match="regions may nest at most 64 deep"):
        for _ in range(100):
            point = ir.InsertionPoint(scf.IfOp(condition, ip=point).then_block)
    attribute, type, expr = ir.UnitAttr.get(), condition.type, ir.AffineDimExpr.get(0)
    with pytest.raises(ValueError, match="at most 64 deep"):
        for _ in range(100):
            attribute = ir.ArrayAttr.get([attribute, attribute])
    with pytest.raises(ValueError, match="at most 64 deep"):
        for _ in range(100):
            type = ir.FunctionType.get([type], [])
    with pytest.raises(ValueError, match="at most 256 terms"):
        for _ in range(100):
            expr += expr
    for parse, text in (
        (ir.Attribute.parse, "["),
        (ir.Type.parse, "tuple<"),
        (ir.Module.parse, "module {"),
    ):
        with pytest.raises(el.CompileError, match="deep"):
            parse(text * 100_000)


def test_deepest_ir_fits_a_small_stack(run_python):
    script = """
        import threading
        from einloom import ir

        def work():
            inner = "module attributes {a.b = " + "[" * 60 + "]" * 60 + "} {}"
            module = ir.Module.parse("module {" * 62 + inner + "}" * 62, ir.Context())
            print(str(module).count("module"), len(module._bytecode()) > 0)

        threading.stack_size(512 << 10)
        threading.Thread(target=work).start()
    """
    assert run_python(script) == "63 True"


def test_text_that_crashes_the_parser(context):
    with pytest.raises(el.CompileError):
        ir.Module.parse("""
            func.func @f(%x: tensor<4xi32>) -> tensor<4xi32> {
              %y = linalg.elementwise kind=#linalg.elementwise_kind<exp>
                ins(%x : tensor<4xi32>) outs(%x : tensor<4xi32>) -> tensor<4xi32>
              return %y : tensor<4xi32>
            }""")
    with pytest.raises(el.CompileError, match=":2:3: error"):
        ir.Module.parse("module {\n  nonsense\n}")
