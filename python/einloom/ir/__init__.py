"""MLIR's objects in Python, for the part that building a kernel needs.

The names follow MLIR's own bindings. `einloom.dialects` has a builder for each op.
"""

from .._core import CompileError as MLIRError
from ._affine import AffineConstantExpr, AffineDimExpr, AffineExpr, AffineMap, AffineSymbolExpr
from ._attribute_builders import register_attribute_builder as register_attribute_builder
from ._attributes import (
    AffineMapAttr,
    ArrayAttr,
    Attribute,
    BoolAttr,
    DenseI32ArrayAttr,
    DenseI64ArrayAttr,
    DictAttr,
    FlatSymbolRefAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
    UnitAttr,
)
from ._blocks import Block, BlockArgument, InsertionPoint, OpResult, Region, Value
from ._context import Context, Location
from ._elements import DenseElementsAttr, DenseResourceElementsAttr
from ._operations import Module, Operation, OpView
from ._sparse_elements import SparseElementsAttr
from ._types import (
    BF16Type,
    ComplexType,
    F16Type,
    F32Type,
    F64Type,
    Float8E4M3FNType,
    Float8E5M2Type,
    FloatType,
    FunctionType,
    IndexType,
    IntegerType,
    RankedTensorType,
    ShapedType,
    Type,
)

__all__ = [
    "AffineConstantExpr",
    "AffineDimExpr",
    "AffineExpr",
    "AffineMap",
    "AffineMapAttr",
    "AffineSymbolExpr",
    "ArrayAttr",
    "Attribute",
    "BF16Type",
    "Block",
    "BlockArgument",
    "BoolAttr",
    "ComplexType",
    "Context",
    "DenseElementsAttr",
    "DenseI32ArrayAttr",
    "DenseI64ArrayAttr",
    "DenseResourceElementsAttr",
    "DictAttr",
    "F16Type",
    "F32Type",
    "F64Type",
    "FlatSymbolRefAttr",
    "Float8E4M3FNType",
    "Float8E5M2Type",
    "FloatAttr",
    "FloatType",
    "FunctionType",
    "IndexType",
    "InsertionPoint",
    "IntegerAttr",
    "IntegerType",
    "Location",
    "MLIRError",
    "Module",
    "OpResult",
    "OpView",
    "Operation",
    "RankedTensorType",
    "Region",
    "ShapedType",
    "SparseElementsAttr",
    "StringAttr",
    "SymbolRefAttr",
    "Type",
    "TypeAttr",
    "UnitAttr",
    "Value",
]
