"""Elements attributes: loading, reading back, and the memory of resources."""

import ml_dtypes
import numpy as np
import pytest

import einloom as el
from einloom import ir
from einloom._dtypes import BY_NAME
from einloom.dialects import arith

pytestmark = pytest.mark.usefixtures("context")
Dense, Resource = ir.DenseElementsAttr, ir.DenseResourceElementsAttr
BOTH = pytest.mark.parametrize("kind", [Dense, Resource])


def sample(name):
    values = np.random.default_rng(0).integers(0 if name[0] in "ub" else -4, 5, (3, 4, 5))
    return (values * (1 + 2j) if name.startswith("complex") else values).astype(BY_NAME[name])


@BOTH
@pytest.mark.parametrize("name", BY_NAME)
def test_every_type_and_layout_comes_back(kind, name):
    whole = sample(name)
    broadcast = np.broadcast_to(whole[0, 0], (2, 5))
    for array in whole, whole.T, whole[::-1, 1:, ::2], whole[:0], whole[1, 1, 1, ...], broadcast:
        attribute = kind.get(array, signless=False)
        for back in np.asarray(attribute), np.asarray(el.from_dlpack(attribute)):
            assert (back.dtype, back.shape) == (array.dtype, array.shape)
            assert back.tolist() == array.tolist()
        assert not np.asarray(attribute).flags.writeable
        assert list(attribute) == array.ravel().tolist()


@pytest.mark.parametrize(
    ("array", "options", "text"),
    [
        (np.uint8([1, 255]), {}, "dense<[1, -1]> : tensor<2xi8>"),
        (np.uint8([1, 255]), {"signless": False}, "dense<[1, 255]> : tensor<2xui8>"),
        (np.array([-1, 2], ml_dtypes.int4), {}, "dense<[-1, 2]> : tensor<2xi4>"),
        (np.uint8([0, 2]).view(bool), {}, "dense<[false, true]> : tensor<2xi1>"),
        (
            np.uint8([0xF5]),
            {"type": "i1", "shape": [3]},
            "dense<[true, false, true]> : tensor<3xi1>",
        ),
        (b"\xff", {"type": "i1", "shape": [99]}, "dense<true> : tensor<99xi1>"),
        (np.uint16([0x3F80, 0x4000]), {"type": "bf16"}, "dense<[1.0, 2.0]> : tensor<2xbf16>"),
        (b"\1\0\0\xff\xff\xff", {"type": "i24", "shape": [2]}, "dense<[1, -1]> : tensor<2xi24>"),
        (np.int8([-1, 2]), {"type": "i3"}, "dense<[-1, 2]> : tensor<2xi3>"),
        (np.int64([5, 1]), {"type": "i128", "shape": []}, f"dense<{2**64 + 5}> : tensor<i128>"),
        (np.int64([5, 6]), {"type": "index"}, "dense<[5, 6]> : tensor<2xindex>"),
        (np.float32([2]), {"shape": [2, 9]}, "dense<2.0> : tensor<2x9xf32>"),
    ],
)
def test_agrees_with_the_parser(array, options, text):
    options = {key: ir.Type.parse(v) if key == "type" else v for key, v in options.items()}
    assert Dense.get(array, **options) == ir.Attribute.parse(text)


def test_frameworks_go_in_and_out():
    torch = pytest.importorskip("torch")
    tensor = torch.arange(6, dtype=torch.bfloat16).reshape(2, 3).T
    assert torch.equal(torch.from_dlpack(Dense.get(tensor)), tensor)


@BOTH
def test_data_of_the_wrong_size_is_refused(kind):
    with pytest.raises(ValueError, match="has 12 bytes, but tensor<3xf64> takes 24"):
        kind.get(np.zeros(3, np.float32), type=ir.F64Type.get())
    with pytest.raises(ValueError, match="takes 2"):
        kind.get(b"\5", type=ir.Type.parse("i1"), shape=[9])
    with pytest.raises(ValueError, match="too many elements"):
        kind.get(b"\5", shape=[2**40, 2**40])
    with pytest.raises(TypeError, match="static shape"):
        kind.get(b"\5", type=ir.Type.parse("tensor<?xi8>"))


@BOTH
def test_data_is_copied_and_indexed(kind):
    array = np.arange(6).reshape(2, 3)
    attribute = kind.get(array)
    array[:] = 0
    assert (len(attribute), attribute[4], attribute[-1], attribute[1, 0]) == (6, 4, 5, 3)
    for index in 6, (0, 3), (0,), (0, 0, 0):
        with pytest.raises(IndexError):
            attribute[index]


@pytest.mark.parametrize(("type", "value"), [("f32", 1.5), ("i1", True), ("complex<f64>", 1 + 2j)])
def test_splats_take_no_memory(type, value):
    splat = Dense.get_splat(ir.Type.parse(f"tensor<1000000x1000000x{type}>"), value)
    assert splat.is_splat and splat[5, 999_999] == value and np.asarray(splat)[7, 7] == value
    assert splat.reshape([-1]).type.shape == [10**12]
    assert splat.map_values(ir.F64Type.get(), abs).get_splat_value().value == abs(value)


def test_splat_of_an_attribute_checks_its_type():
    type = ir.Type.parse("tensor<4xf32>")
    assert Dense.get_splat(type, ir.FloatAttr.get_f32(2)) == Dense.get(np.full(4, 2, np.float32))
    with pytest.raises(ValueError, match="must be of type f32"):
        Dense.get_splat(type, ir.FloatAttr.get_f64(2))


def test_reshape_and_map_values():
    numbers = Dense.get(np.arange(12, dtype=np.int8))
    odd = numbers.map_values(ir.Type.parse("i1"), lambda v: v % 2 == 1).reshape((3, 4))
    assert np.array_equal(odd, np.arange(12).reshape(3, 4) % 2) and odd[2, 3] is True
    # Through float32 this would be a tie, and round down.
    assert numbers.map_values(ir.BF16Type.get(), lambda v: 1 + 2**-8 + 2**-40)[0] == 1 + 2**-7
    with pytest.raises(ValueError, match="12 elements"):
        numbers.reshape((5, -1))
    with pytest.raises(ValueError, match="300 does not fit i8"):
        numbers.map_values(ir.Type.parse("i8"), lambda v: 300)


def test_resource_lives_while_anything_has_it(function, finish):
    nested = ir.ArrayAttr.get([Resource.get(np.arange(5.0), name='a "b"')])
    view = np.asarray(nested[0])
    module, point, _ = function()
    with point:
        finish(arith.constant(nested[0]))
    del nested
    assert view.tolist() == [0, 1, 2, 3, 4]
    del view
    for source in str(module), module._bytecode():
        constant = ir.Module.parse(source).body.operations[0].entry_block.operations[0]
        assert list(constant.value) == [0, 1, 2, 3, 4]


@BOTH
@pytest.mark.parametrize("name", ["float32", "bfloat16", "int8", "bool", "complex64"])
def test_constants_reach_the_kernel(function, finish, kind, name):
    module, point, _ = function()
    with point:
        finish(arith.constant(kind.get(sample(name).T)))
    assert np.asarray(el.compile(module)["main"]()).tolist() == sample(name).T.tolist()


def test_resource_is_copied_twice_and_freed_with_its_module(run_python):
    script = """
        import re
        import numpy as np
        from einloom import ir
        from einloom.dialects import arith

        def megabytes(field):
            return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10

        weights = np.ones(200 << 20, np.uint8)
        with ir.Context():
            before = megabytes("VmRSS")
            module = ir.Module.create()
            arith.ConstantOp(
                ir.DenseResourceElementsAttr.get(weights), ip=ir.InsertionPoint(module.body)
            )
            assert len(module._bytecode()) > weights.size
            held = megabytes("VmRSS")
            del module
            print(held - before, megabytes("VmHWM") - before, megabytes("VmRSS") - before)
    """
    held, peak, left = map(int, run_python(script).split())
    assert held >= 190 and peak < 450 and left < 20
