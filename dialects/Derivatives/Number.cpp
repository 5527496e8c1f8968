#include "dialects/Derivatives/Number.h"

namespace mlir::loom::derivatives {

bool isInexact(Type type) {
  return isa<FloatType, ComplexType>(getElementTypeOrSelf(type));
}

Type widened(Type type) {
  auto element = dyn_cast<FloatType>(getElementTypeOrSelf(type));
  if (!element || element.getWidth() >= 32)
    return type;
  return withElement(type, Float32Type::get(type.getContext()));
}

Value convert(Emitter &e, Value scalar, Type type) {
  if (!scalar || scalar.getType() == type)
    return scalar;
  if (scalar.getType().getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth())
    return arith::ExtFOp::create(e, type, scalar);
  return arith::TruncFOp::create(e, type, scalar);
}

Number::Number(Emitter &e, Value scalar)
    : e(&e),
      value(scalar ? convert(e, scalar, widened(scalar.getType())) : scalar) {}

Number Number::like(double number) const {
  if (!isComplex())
    return {*e, e->real(value.getType(), number)};
  Type part = cast<ComplexType>(value.getType()).getElementType();
  return Number(*e, e->real(part, number)).plusI({*e, nullptr});
}

Number Number::orZero(Type type) const {
  return value ? *this : Number(*e, e->zero(type));
}

Expr Number::equals(Number other) const {
  return isComplex() ? e->fold<complex::EqualOp>(value, other.value)
                     : equal((*e)(value), (*e)(other));
}

Number Number::conj() const {
  return value && isComplex() ? apply<complex::ConjOp>() : *this;
}

Number Number::plusI(Number imaginary) const {
  if (!value && !imaginary)
    return *this;
  Type part = (value ? value : imaginary.value).getType();
  return {*e,
          e->fold<complex::CreateOp>(ComplexType::get(part), orZero(part).value,
                                     imaginary.orZero(part).value)};
}

Number Number::operator+(Number other) const {
  if (!value || !other)
    return value ? *this : other;
  return apply<arith::AddFOp, complex::AddOp>(other);
}

Number Number::operator-(Number other) const {
  if (!value || !other)
    return value ? *this : -other;
  return apply<arith::SubFOp, complex::SubOp>(other);
}

Number Number::operator*(Number other) const {
  return other ? apply<arith::MulFOp, complex::MulOp>(other) : other;
}

Number Number::operator/(Number other) const {
  return apply<arith::DivFOp, complex::DivOp>(other);
}

Number Number::where(Value condition, Value otherwise) const {
  if (!value && !otherwise)
    return *this;
  Type type = (value ? value : otherwise).getType();
  return {*e,
          e->fold<arith::SelectOp>(condition, orZero(type).value,
                                   Number(*e, otherwise).orZero(type).value)};
}

} // namespace mlir::loom::derivatives
