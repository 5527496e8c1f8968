// Each cast is one plain `arith` op where there is one. Saturation and single
// rounding are not spelled out, because the compiler gives them to those ops.

#include "dialects/Builders/Scalars.h"

#include "dialects/Builders/Errors.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"

using namespace mlir;
using einloom::abi::Kind;

namespace einloom {

llvm::Error checkCast(DType from, DType to, const Twine &what) {
  if (from->kind != Kind::Complex || to->kind == Kind::Complex ||
      to->kind == Kind::Bool)
    return llvm::Error::success();
  return typeError(what + " is " + from->name + ", and a cast to " + to->name +
                   " would drop its imaginary part");
}

static DType getPartType(ImplicitLocOpBuilder &b, DType complex) {
  auto type = cast<ComplexType>(toMLIRType(b.getContext(), complex));
  return toDType(type.getElementType());
}

static Value buildIsNonzero(ImplicitLocOpBuilder &b, Value value, DType type) {
  Value zero = buildZero(b, type);
  if (type->kind == Kind::Complex)
    return complex::NotEqualOp::create(b, value, zero);
  if (type->kind == Kind::Float)
    return arith::CmpFOp::create(b, arith::CmpFPredicate::UNE, value, zero);
  return arith::CmpIOp::create(b, arith::CmpIPredicate::ne, value, zero);
}

static Value buildCastToComplex(ImplicitLocOpBuilder &b, Value value,
                                DType from, DType to) {
  DType part = getPartType(b, to);
  Value real, imaginary;
  if (from->kind == Kind::Complex) {
    DType fromPart = getPartType(b, from);
    real = buildCast(b, complex::ReOp::create(b, value), fromPart, part);
    imaginary = buildCast(b, complex::ImOp::create(b, value), fromPart, part);
  } else {
    real = buildCast(b, value, from, part);
    imaginary = buildZero(b, part);
  }
  return complex::CreateOp::create(b, toMLIRType(b.getContext(), to), real,
                                   imaginary);
}

static Value buildCastOfFloat(ImplicitLocOpBuilder &b, Value value, DType from,
                              DType to) {
  Type type = toMLIRType(b.getContext(), to);
  if (to->kind == Kind::Signed)
    return arith::FPToSIOp::create(b, type, value);
  if (to->kind == Kind::Unsigned)
    return arith::FPToUIOp::create(b, type, value);
  if (from->bits < to->bits)
    return arith::ExtFOp::create(b, type, value);
  // Between two formats of one width, the way through f32 is exact.
  if (from->bits == to->bits)
    value = arith::ExtFOp::create(b, b.getF32Type(), value);
  return arith::TruncFOp::create(b, type, value);
}

Value buildCast(ImplicitLocOpBuilder &b, Value value, DType from, DType to) {
  Type type = toMLIRType(b.getContext(), to);
  if (value.getType() == type)
    return value;
  if (to->kind == Kind::Bool)
    return buildIsNonzero(b, value, from);
  if (to->kind == Kind::Complex)
    return buildCastToComplex(b, value, from, to);
  if (from->kind == Kind::Float)
    return buildCastOfFloat(b, value, from, to);

  bool isSigned = from->kind == Kind::Signed;
  if (to->kind == Kind::Float && isSigned)
    return arith::SIToFPOp::create(b, type, value);
  if (to->kind == Kind::Float)
    return arith::UIToFPOp::create(b, type, value);
  if (value.getType().getIntOrFloatBitWidth() > to->bits)
    return arith::TruncIOp::create(b, type, value);
  if (isSigned)
    return arith::ExtSIOp::create(b, type, value);
  return arith::ExtUIOp::create(b, type, value);
}

bool isNamedOpCast(DType from, DType to, bool isSigned) {
  if (from->mlir == to->mlir)
    return true;
  for (DType type : {from, to})
    if (type->kind == Kind::Bool || type->kind == Kind::Complex)
      return false;
  if (!from->isInteger() && !to->isInteger())
    return from->bits != to->bits;
  if (from->isInteger() && to->isInteger() && from->bits > to->bits)
    return true;
  DType integer = from->isInteger() ? from : to;
  return (integer->kind == Kind::Signed) == isSigned;
}

Value buildZero(ImplicitLocOpBuilder &b, DType dtype) {
  Type type = toMLIRType(b.getContext(), dtype);
  if (auto complexType = dyn_cast<ComplexType>(type)) {
    Attribute zero = b.getZeroAttr(complexType.getElementType());
    return complex::ConstantOp::create(b, type, b.getArrayAttr({zero, zero}));
  }
  return arith::ConstantOp::create(b, b.getZeroAttr(type));
}

template <class BoolOp, class IntegerOp, class FloatOp, class ComplexOp>
static Value buildBinary(ImplicitLocOpBuilder &b, Value lhs, Value rhs) {
  Type type = lhs.getType();
  if (type.isInteger(1))
    return BoolOp::create(b, lhs, rhs);
  if (type.isInteger())
    return IntegerOp::create(b, lhs, rhs);
  if (isa<FloatType>(type))
    return FloatOp::create(b, lhs, rhs);
  return ComplexOp::create(b, lhs, rhs);
}

Value buildAdd(ImplicitLocOpBuilder &b, Value lhs, Value rhs) {
  return buildBinary<arith::OrIOp, arith::AddIOp, arith::AddFOp,
                     complex::AddOp>(b, lhs, rhs);
}

Value buildMultiply(ImplicitLocOpBuilder &b, Value lhs, Value rhs) {
  return buildBinary<arith::AndIOp, arith::MulIOp, arith::MulFOp,
                     complex::MulOp>(b, lhs, rhs);
}

} // namespace einloom
