// The error functions and the powers, in f32.

#include "dialects/Codegen/Transcendentals.h"

#include <numbers>

namespace mlir::loom {

// erf(x) = y / sqrt(pi / 4 + y^2) for a y that starts as x and grows fast. The
// quotient damps y's error as it nears 1 and never passes 1, so one polynomial
// serves the whole range, in half the instructions that two would take.
Expr Transcendentals::erf(Expr x) {
  x = atMost(atLeast(x, -4), 4);
  // (y - x) / x^3 in z = x^2, for |x| <= 4. It gives erf a relative error of
  // 2^-26.9.
  Expr z = x * x;
  Expr series = polynomial(z, {0.30328673, 0.07130421, 0.011212233,
                               0.0012241577, 0.00012872578, 5.8113023e-06,
                               1.7794962e-06, -1.1807635e-07, 1.1927934e-08});
  Expr y = mulAdd(series, z * x, x);
  return y / sqrt(mulAdd(y, y, std::numbers::pi / 4));
}

Expr Transcendentals::erfc(Expr x) {
  return inF64(x, [](Transcendentals &wide, Expr x) {
    // erfc(a) * exp(a^2) / t in t = 2 / (2 + a), with a relative error of
    // 2^-28.1 up to a = 10.1, where the result has underflowed.
    Expr t = 2 / (wide.abs(x) + 2);
    Expr series = wide.polynomial(
        t, {0.28208827653394214, 0.2822580797624236, 0.24512231388537048,
            0.18591769535981956, 0.05372381049144592, 0.03812868532036155,
            -0.026263265263096774, -0.28508205735727793, 0.3784120310592551,
            -0.1898781818288917, 0.035572615484905076});
    Expr tail = wide.exp(wide.negate(x * x)) * (t * series);
    return select(x < 0, 2 - tail, tail);
  });
}

Expr Transcendentals::cbrt(Expr x) {
  return odd(x, inF64(abs(x), [](Transcendentals &wide, Expr a) {
               return wide.exp(wide.log(a) * (1.0 / 3));
             }));
}

Expr Transcendentals::pow(Expr x, Expr y) {
  // A finite exponent acts as an infinite one would, but gives 0 with log(1).
  constexpr double largest = std::numeric_limits<float>::max();
  Expr finite = atMost(atLeast(y, -largest), largest);
  Expr power = inF64(abs(x), [&](Transcendentals &wide, Expr a) {
    return wide.exp(wide.log(a) * e.fold<arith::ExtFOp>(wide.type, finite));
  });

  // A negative base needs a whole exponent. From 2^24 on, all are even.
  Expr size = select(abs(y) < 0x1p24, abs(y), 0x1p24);
  Expr whole = e.fold<arith::FPToSIOp>(withElement(type, e.getI32Type()), size);
  Expr isNegative = (x < 0) & (x > -kInfinity);
  power = select(equal(e.fold<arith::SIToFPOp>(type, whole), size),
                 flipSign(power, bitsOf(x) & (whole << (width - 1))),
                 select(isNegative, kNaN, power));
  return select(equal(x, 1) | equal(y, 0), 1, power);
}

} // namespace mlir::loom
