// The steps that all the elementary functions share.

#include "dialects/Codegen/Transcendentals.h"

namespace mlir::loom {

Transcendentals::Transcendentals(Emitter &e, Type type, const Target &target)
    : e(e), type(type), target(target) {
  auto element = cast<FloatType>(getElementTypeOrSelf(type));
  width = static_cast<int>(element.getWidth());
  mantissa = static_cast<int>(element.getFPMantissaWidth()) - 1;
  bias = APFloat::semanticsMaxExponent(element.getFloatSemantics());
}

Expr Transcendentals::flipSign(Expr x, Expr sign) {
  return fromBits(bitsOf(x) ^ (sign & llvm::minIntN(width)));
}

Expr Transcendentals::mulAdd(Operand a, Operand b, Operand c) {
  if (!target.hasFma)
    return number(a) * b + c;
  return e.fold<math::FmaOp>(number(a), number(b), number(c));
}

Expr Transcendentals::polynomial(Expr x, ArrayRef<double> coefficients) {
  Expr sum = number(coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = mulAdd(sum, x, coefficient);
  return sum;
}

Transcendentals::Whole Transcendentals::nearest(Expr x, double factor,
                                                int offset) {
  Expr sum = mulAdd(x, factor, carrier() + offset);
  return {sum - (carrier() + offset), bitsOf(sum)};
}

Expr Transcendentals::inF64(
    Expr x, function_ref<Expr(Transcendentals &, Expr)> formula) {
  Transcendentals wide(e, withElement(type, e.getF64Type()), target);
  Expr result = formula(wide, e.fold<arith::ExtFOp>(wide.type, x));
  return e(arith::TruncFOp::create(e, type, result));
}

} // namespace mlir::loom
