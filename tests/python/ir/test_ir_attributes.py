"""Types, affine maps and the plain attributes."""

import pytest

from einloom import ir

pytestmark = pytest.mark.usefixtures("context")


def test_types_have_their_most_specific_class():
    tensor = ir.Type.parse("tensor<4x?xcomplex<f32>>")
    assert tensor == ir.RankedTensorType.get(
        [4, ir.ShapedType.get_dynamic_size()], ir.ComplexType.get(ir.F32Type.get())
    )
    assert tensor.rank == 2 and tensor.is_dynamic_dim(1) and not tensor.has_static_shape
    assert isinstance(tensor.element_type.element_type, ir.F32Type)
    assert ir.IntegerType(ir.Type.parse("ui7")).is_unsigned
    assert ir.FunctionType.get([tensor], []).inputs == [tensor]
    with pytest.raises(ValueError, match="f32 is not a IntegerType"):
        ir.IntegerType(ir.F32Type.get())


@pytest.mark.parametrize(
    ("type", "given", "read"),
    [("i8", 255, -1), ("ui8", 255, 255), ("si3", -4, -4), ("index", -5, -5), ("i99", 2**97, 2**97)],
)
def test_integers(type, given, read):
    attribute = ir.IntegerAttr.get(ir.Type.parse(type), given)
    assert attribute.value == read and str(attribute.type) == type


def test_values_come_back():
    f32 = ir.F32Type.get()
    one = ir.FloatAttr.get(f32, 1)
    assert one.value == 1.0 and one == ir.Attribute.parse("1.0 : f32")
    assert ir.BoolAttr.get(True).value is True
    assert ir.StringAttr.get('é"\0\n').value == 'é"\0\n'
    assert ir.TypeAttr.get(f32).value == f32
    assert str(ir.UnitAttr.get()) == "unit"
    assert ir.SymbolRefAttr.get(["a", "b"]).value == ["a", "b"]
    assert ir.SymbolRefAttr.get(["a"]).value == ["a"]
    assert ir.FlatSymbolRefAttr.get("a b").value == "a b"
    assert list(ir.ArrayAttr.get([one]) + [one]) == [one, one]  # noqa: RUF005
    assert list(ir.DenseI64ArrayAttr.get([1, -2])) == [1, -2]
    entries = ir.DictAttr.get({"b": one, "a": ir.UnitAttr.get()})
    assert entries["b"] == one and entries[0].name == "a" and "c" not in entries


def test_affine_maps():
    i, j, s = ir.AffineDimExpr.get(0), ir.AffineDimExpr.get(1), ir.AffineSymbolExpr.get(0)
    exprs = [2 * i + j - 1, ir.AffineExpr.get_floor_div(j, s), i % 3]
    map = ir.AffineMap.get(2, 1, exprs)
    assert str(map) == "(d0, d1)[s0] -> (d0 * 2 + d1 - 1, d1 floordiv s0, d0 mod 3)"
    assert (map.n_dims, map.n_symbols, map.results[2]) == (2, 1, i % 3)
    assert ir.Attribute.parse(f"affine_map<{map}>").value == map == ir.AffineMapAttr.get(map).value
    assert str(exprs[0]) == "d0 * 2 + d1 - 1"
    assert ir.AffineMap.get_permutation([1, 0]).results == [j, i]


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (ValueError, "ir.IntegerAttr.get(ir.Type.parse('i8'), 256)"),
        (ValueError, "ir.IntegerAttr.get(ir.Type.parse('si8'), 128)"),
        (ValueError, "ir.IntegerAttr.get(ir.Type.parse('ui8'), -1)"),
        (TypeError, "ir.IntegerAttr.get(ir.F32Type.get(), 1)"),
        (TypeError, "ir.IntegerAttr.get(ir.IndexType.get(), 1.5)"),
        (TypeError, "ir.FloatAttr.get(ir.IndexType.get(), 1.5)"),
        (TypeError, "ir.FloatAttr.get_f32('1')"),
        (TypeError, "ir.StringAttr.get(1)"),
        (TypeError, "ir.ArrayAttr.get([1])"),
        (IndexError, "ir.ArrayAttr.get([])[0]"),
        (ValueError, "ir.DictAttr.get({'': ir.UnitAttr.get()})"),
        (ValueError, "ir.SymbolRefAttr.get([])"),
        (ValueError, "ir.DenseI32ArrayAttr.get([2**31])"),
        (ValueError, "ir.IntegerType.get_signless(2**24)"),
        (ValueError, "ir.RankedTensorType.get([-1], ir.F32Type.get())"),
        (ValueError, "ir.RankedTensorType.get([1], ir.Type.parse('none'))"),
        (ValueError, "ir.AffineMap.get(1, 0, [ir.AffineDimExpr.get(1)])"),
        (ValueError, "ir.AffineDimExpr.get(0) * ir.AffineDimExpr.get(1)"),
        (ValueError, "ir.AffineDimExpr.get(0) % 0"),
        (ValueError, "ir.ArrayAttr.get([ir.UnitAttr.get(ir.Context())])"),
        (ir.MLIRError, "ir.Type.parse('tensor<4xf33>')"),
        (ir.MLIRError, "ir.Type.parse('1 : i32')"),
        (ir.MLIRError, "ir.Attribute.parse('dense<[1, 2]> : tensor<3xi8>')"),
    ],
)
def test_constructors_check(error, code):
    with pytest.raises(error):
        eval(code)
