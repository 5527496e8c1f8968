// The steps that all the elementary functions share.

#include "dialects/Codegen/Transcendentals.h"

namespace mlir::loom {

Transcendentals::Transcendentals(Emitter &e, Type type, bool hasFma)
    : e(e), type(type), hasFma(hasFma) {
  auto element = cast<FloatType>(getElementTypeOrSelf(type));
  width = static_cast<int>(element.getWidth());
  mantissa = static_cast<int>(element.getFPMantissaWidth()) - 1;
  bias = APFloat::semanticsMaxExponent(element.getFloatSemantics());
}

Expr Transcendentals::flipSign(Expr x, Expr sign) {
  return fromBits(bitsOf(x) ^ (sign & llvm::minIntN(width)));
}

Expr Transcendentals::mulAdd(Operand a, Operand b, Operand c) {
  if (!hasFma)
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
  // Floats of this size are 1 apart, so the addition does the rounding.
  double carrier = std::ldexp(1.5, mantissa) + offset;
  Expr sum = mulAdd(x, factor, carrier);
  return {sum - carrier, bitsOf(sum)};
}

Expr Transcendentals::inF64(
    Expr x, function_ref<Expr(Transcendentals &, Expr)> formula) {
  Transcendentals wide(e, withElement(type, e.getF64Type()), hasFma);
  Expr result = formula(wide, e.fold<arith::ExtFOp>(wide.type, x));
  return e(arith::TruncFOp::create(e, type, result));
}

} // namespace mlir::loom
