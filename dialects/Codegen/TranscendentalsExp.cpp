// Exponentials, and the hyperbolic functions made of them.
//
//   exp(x) = 2^n * exp(r),  where x = n * log(2) + r and |r| <= log(2) / 2

#include "dialects/Codegen/Transcendentals.h"

#include <numbers>

namespace mlir::loom {

using std::numbers::ln2;
using std::numbers::log2e;

// Here even half of exp(x) overflows, but a quarter of it does not.
static double pastOverflow(int bias) { return (bias + 2.25) * ln2; }

Expr Transcendentals::minusLn2Times(Expr x, Expr n) {
  // log(2) in two parts. The first is so short that its multiples are exact.
  double high = isF32() ? 0x1.62e4p-1 : 0x1.62e42feep-1;
  double low = isF32() ? 1.4286068203094173e-06 : 1.9082149292705877e-10;
  return mulAdd(n, -low, mulAdd(n, -high, x));
}

Transcendentals::Reduced Transcendentals::reduceByLn2(Expr x, int offset) {
  Whole n = nearest(x, log2e, offset);
  return {n, minusLn2Times(x, n.value)};
}

// (exp(r) - 1 - r) / r^2 for |r| <= 0.3467. It gives exp(r) - 1 a relative
// error of 2^-25.8 in f32 and 2^-54.7 in f64.
Expr Transcendentals::expm1Quotient(Expr r) {
  if (isF32())
    return polynomial(
        r, {0.49999997, 0.16666543, 0.0416672, 0.008366537, 0.0013882502});
  return polynomial(r, {0.5000000000000006, 0.16666666666666588,
                        0.041666666666576584, 0.008333333333389512,
                        0.0013888888931628124, 0.0001984126971924395,
                        2.480150519150909e-05, 2.7557407192858424e-06,
                        2.762607266235162e-07, 2.505392929634596e-08});
}

Expr Transcendentals::reducedExp(Expr r) {
  return mulAdd(mulAdd(expm1Quotient(r), r, 1), r, 1);
}

// 2^n * exp(r), where n's bits are offset by twice the bias. 2^n comes as two
// factors, so that the product underflows and overflows as it should. At the
// least n both are 0, which spares masked scores a slow subnormal product.
Expr Transcendentals::timesExp(Whole n, Expr r) {
  Expr first = (n.bits >> 1) << mantissa;
  Expr second = (n.bits << mantissa) - first;
  return reducedExp(r) * fromBits(first) * fromBits(second);
}

Expr Transcendentals::exp(Expr x) {
  x = atMost(x, pastOverflow(bias));
  if (!target.hasLdexp || !isF32() || !isa<VectorType>(type)) {
    auto [n, r] = reduceByLn2(atLeast(x, -2 * bias * ln2), 2 * bias);
    return timesExp(n, r);
  }
  // The same bits in fewer steps, since the instruction takes n as a float.
  Expr n = nearest(x, log2e).bits - bitsOf(number(carrier()));
  Expr r = minusLn2Times(x, e.fold<arith::SIToFPOp>(type, n));
  Value scaled = LLVM::CallIntrinsicOp::create(
                     e, type, e.getStringAttr("llvm.ldexp"), {reducedExp(r), n})
                     .getResult(0);
  return select(x < -(bias + mantissa + 1) * ln2, 0, e(scaled));
}

Expr Transcendentals::exp2(Expr x) {
  x = atMost(atLeast(x, -2 * bias), bias + 2);
  Whole n = nearest(x, 1, 2 * bias);
  return timesExp(n, (x - n.value) * ln2);
}

// (exp(x) - 1) * 2^scale, for x such that 2^(n + scale) is a normal number.
Expr Transcendentals::scaledExpm1(Expr x, int scale) {
  auto [n, r] = reduceByLn2(x, bias + scale);
  Expr power = fromBits(n.bits << mantissa);
  return mulAdd(power, mulAdd(expm1Quotient(r), r * r, r),
                power - std::ldexp(1.0, scale));
}

// The next three work with a quarter of exp(x), which stays finite until their
// results have overflowed.

Expr Transcendentals::expm1(Expr x) {
  Expr clamped = atMost(atLeast(x, -(mantissa + 4) * ln2), pastOverflow(bias));
  return select(abs(x) < epsilon() / 2, x, scaledExpm1(clamped, -2) * 4);
}

// With m = exp(x) - 1, it is (m + m / (m + 1)) / 2, in which nothing cancels.
Expr Transcendentals::sinh(Expr x) {
  Expr a = abs(x), quarter = scaledExpm1(atMost(a, pastOverflow(bias)), -2);
  Expr value = mulAdd(quarter / (quarter + 0.25), 0.5, quarter + quarter);
  return select(a < epsilon(), x, odd(x, value));
}

Expr Transcendentals::cosh(Expr x) {
  Expr quarter = scaledExpm1(atMost(abs(x), pastOverflow(bias)), -2) + 0.25;
  return mulAdd(quarter, 2, 0.125 / quarter);
}

Expr Transcendentals::tanh(Expr x) {
  // From the limit on, m + 2 rounds to m.
  Expr a = abs(x), m = scaledExpm1(atMost(a + a, (mantissa + 4) * ln2), 0);
  return odd(x, m / (m + 2));
}

} // namespace mlir::loom
