"""The generated op classes, and the compiler's builders at an insertion point."""

import doctest
import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import einloom as el
from einloom import ir
from einloom.dialects import arith, complex, func, linalg, loom, math, scf, sparse_tensor, tensor
from einloom.ir import _builders

MATRIX = "tensor<4x4xf32>"


def test_the_manual():
    page = Path(__file__).parents[3] / "docs" / "ir.md"
    sessions = "\n".join(re.findall(r"```pycon\n(.*?)```", page.read_text(), re.DOTALL))
    test = doctest.DocTestParser().get_doctest(sessions, {}, page.name, page.name, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted > 0 and failed == 0


def test_build_compile_and_call():
    x = np.arange(4, dtype=np.float32)
    with ir.Context(), ir.Location.unknown():
        module = ir.Module.create()
        t = ir.Type.parse("tensor<4xf32>")
        with ir.InsertionPoint(module.body):
            f = func.FuncOp("twice", ([t], [t]))
            with ir.InsertionPoint(f.add_entry_block()):
                func.ReturnOp([arith.AddFOp(f.arguments[0], f.arguments[0]).result])
        assert el.compile(module)["twice"](x).tolist() == [0, 2, 4, 6]


def test_result_types_are_inferred(function):
    _, point, (x, i, z) = function(MATRIX, "index", "complex<f64>")
    with point:
        assert str(math.exp(x).type) == MATRIX
        assert str(arith.ConstantOp(ir.FloatAttr.get_f64(1)).result.type) == "f64"
        assert str(arith.cmpf(arith.CmpFPredicate.OLT, x, x).type) == "tensor<4x4xi1>"
        assert str(tensor.extract(x, [i, i]).type) == "f32"
        assert str(complex.re(z).type) == "f64"
        assert loom.bound(i, i, "{} {}").type == i.type
        assert arith.MulUIExtendedOp(i, i).results.types == [i.type] * 2
        with pytest.raises(TypeError, match=r"operand #0 must be"):
            tensor.extract(i, [])


def test_operand_groups(function):
    _, point, (x, i, pad, buffer) = function(MATRIX, "index", "f32", "memref<?xf32>")
    with point:
        dynamic = ir.ShapedType.get_dynamic_size()
        packed = tensor.empty([i, 4, i], pad.type)
        pack = linalg.PackOp(x, packed, [0], [i], [dynamic], padding_value=pad)
        assert (pack.dest, pack.padding_value, list(pack.inner_tiles)) == (packed, pad, [i])
        assert linalg.PackOp(x, packed, [0], [i], [dynamic]).padding_value is None
        assert sparse_tensor.PushBackOp(i, buffer, pad).n is None
        assert sparse_tensor.PushBackOp(i, buffer, pad, n=i).n == i
        reduce = linalg.ReduceOp([], [x, x], [packed, packed], [0])
        assert (list(reduce.inputs), list(reduce.inits)) == ([x, x], [packed, packed])
        assert arith.ExtFOp(out=ir.F64Type.get(), in_=pad).in_ == pad


def test_attribute_accessors(function):
    _, point, (x,) = function(MATRIX)
    main = point.block.owner
    assert main.sym_visibility is None and main.no_inline is False
    main.sym_visibility = ir.StringAttr.get("private")
    main.no_inline = True
    assert main.sym_visibility.value == "private" and main.no_inline is True
    del main.sym_visibility, main.no_inline
    assert set(main.attributes) == {"function_type", "sym_name"}
    with pytest.raises(ValueError, match="mandatory"):
        main.sym_name = None
    with pytest.raises(TypeError, match="sym_name"):
        main.sym_name = ir.UnitAttr.get()

    add = arith.AddFOp(x, x, fastmath=arith.FastMathFlags.nnan | arith.FastMathFlags.nsz, ip=point)
    assert str(add.fastmath) == "#arith.fastmath<nnan,nsz>"
    del add.attributes["fastmath"]
    assert str(add.fastmath) == "#arith.fastmath<none>"


def test_variadic_regions_and_successors(function):
    module, point, (i,) = function("index")
    last = point.block.region.blocks.append()
    with point:
        switch = scf.IndexSwitchOp([], i, [2, 5], 2)
        assert ir.Operation.create("cf.br", successors=[last]).successors == (last,)
    for region in switch.defaultRegion, *switch.caseRegions:
        scf.YieldOp([], ip=ir.InsertionPoint(region.blocks.append()))
    func.ReturnOp([], ip=ir.InsertionPoint(last))
    assert len(switch.caseRegions) == 2 and module.operation.verify()


def test_loops_branches_and_calls(function, finish):
    module, point, (x,) = function("tensor<4xi32>")
    i32, index = ir.Type.parse("i32"), ir.IndexType.get()
    helper = func.FuncOp(
        "abs", ([i32], [i32]), visibility="private", ip=ir.InsertionPoint(module.body)
    )
    with ir.InsertionPoint(helper.add_entry_block()):
        (v,), zero = helper.arguments, arith.ConstantOp(i32, 0)
        branch = scf.IfOp(arith.cmpi(arith.CmpIPredicate.slt, v, zero), [i32], has_else=True)
        with ir.InsertionPoint(branch.then_block):
            scf.YieldOp([arith.subi(zero, v)])
        scf.YieldOp([v], ip=ir.InsertionPoint(branch.else_block))
        func.ReturnOp(branch.results)
    with point:
        loop = scf.ForOp(*(arith.constant(index, n) for n in (0, 4, 1)), [x])
        with ir.InsertionPoint(loop.body):
            i, (carried,) = loop.induction_variable, loop.inner_iter_args
            element = func.CallOp(helper, [tensor.extract(carried, [i])])
            scf.YieldOp([tensor.insert(element, carried, [i])])
        finish(loop.result)
    assert el.compile(module)["main"](np.int32([1, -2, 0, -4])).tolist() == [1, 2, 0, 4]


def test_named_ops_get_the_parsers_bodies(function, finish):
    module, point, (x, w, y, a) = function(
        "tensor<1x5x2xi8>", "tensor<3x2x4xi8>", "tensor<1x2x4xf32>", MATRIX
    )
    with point:
        finish(
            linalg.conv_1d_nwc_wcf([y.type], [x, w], [y], strides=[2]),
            linalg.matmul([a.type], [a, a], [a]),
            linalg.elementwise([a.type], [a], [a], linalg.ElementwiseKind.exp),
            linalg.transpose([a.type], a, a, [1, 0]),
        )

    def bodies(module):
        ops = module.body.operations[0].entry_block.operations[:-1]
        return [[inner.operation.name for inner in op.regions[0].blocks[0]] for op in ops]

    assert bodies(module) == bodies(ir.Module.parse(str(module)))
    with point, pytest.raises(TypeError, match=r"not defined from \(i8\) to i8"):
        linalg.elementwise([x.type], [x], [x], "exp")


def test_errors_have_the_ops_location(function):
    module, point, (x, i) = function("f32", "i32")
    with point:
        arith.AddFOp(x, i, loc=ir.Location.file("model.py", 12, 3))
        func.ReturnOp([])
    with pytest.raises(el.CompileError, match=r"model.py:12:3: error: 'arith.addf' op operand #1"):
        el.compile(module)
    assert '"arith.addf"(' in str(module)


@pytest.fixture
def apply(function, finish):
    """Gives a function that compiles and calls what `build` makes of typed arguments."""

    def run(build, *arrays):
        types = [
            ir.RankedTensorType.get(array.shape, _builders.element_type(array.dtype.name))
            for array in arrays
        ]
        module, point, arguments = function(*map(str, types))
        with point:
            result = build(*zip(arguments, (array.dtype.name for array in arrays), strict=True))
            main = finish(result.value)
        main.result_attrs = [{"loom.dtype": ir.StringAttr.get(result.dtype)}]
        # The text of a named op has no body, so this shows that the name means the same.
        return el.compile(str(module))["main"](*arrays)

    return run


def test_typed_contractions(apply):
    a, b = np.uint8([[250, 240]]), np.int8([120, 110])
    assert apply(lambda a, b: _builders.matmul(a, b, "int32"), a, b).tolist() == [56400]
    outer = apply(lambda a, b: _builders.einsum("ij,k->jk", [a, b]), a, b // 10)
    assert outer.dtype == np.int16 and outer.tolist() == [[3000, 2750], [2880, 2640]]


@pytest.mark.parametrize(
    ("name", "ins", "out", "expected"),
    [
        ("dot", [np.uint8([250, 240]), np.int8([120, 110])], np.int32(0), 56400),
        ("dot", [np.array([True, True]), np.int8([3, 4])], np.int32(1), 8),
        ("dot", [np.ones(600, ml_dtypes.bfloat16)] * 2, ml_dtypes.bfloat16(0), 600),
        ("max", [np.uint8([200]), np.uint8([3])], np.uint8([0]), [200]),
        ("div", [np.uint8([200]), np.int32([3])], np.uint8([0]), [66]),
        ("copy", [np.array([1.5], ml_dtypes.bfloat16)], np.float16([0]), [1.5]),
        ("copy", [np.float32([300])], np.uint8([0]), [255]),
        ("sqrt", [np.uint8([225])], np.float32([0]), [15]),
        ("pooling_nwc_max", [np.uint8([[[200], [3]]]), np.zeros(2)], np.uint8([[[0]]]), [[[200]]]),
    ],
)
def test_typed_named_ops(apply, name, ins, out, expected):
    assert name in _builders.named_ops()
    result = apply(lambda *all: _builders.named_op(name, all[:-1], all[-1]), *ins, np.asarray(out))
    assert result.dtype == out.dtype and result.tolist() == expected


def test_typed_builder_that_fails_builds_nothing(function):
    _, point, (x, y) = function("tensor<4x4xbf16>", "tensor<3x3xbf16>")
    x, y = (x, "bfloat16"), (y, "bfloat16")
    with point:
        with pytest.raises(ValueError, match="shape"):
            _builders.named_op("matmul", [x, y], x)
        with pytest.raises(TypeError, match="takes 2 inputs, but got 1"):
            _builders.named_op("matmul", [x], x)
        with pytest.raises(TypeError, match="has no attribute 'strides'"):
            _builders.named_op("matmul", [x, x], x, strides=[1, 1])
        with pytest.raises(TypeError, match="operand 0 does not hold float32"):
            _builders.astype((x[0], "float32"), "int8")
    assert point.block.operations == ()
