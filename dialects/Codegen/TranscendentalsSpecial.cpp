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

// erfc(a) = exp(g - a^2) / (1 + a) for a small, smooth g. The exponent reaches
// -100, so it is carried in two parts until whole powers of 2 are taken out.
Expr Transcendentals::erfc(Expr x) {
  // Here the result has underflowed.
  Expr a = atMost(abs(x), 10.1);
  // g / q in q = a / (a + 2). It gives erfc a relative error of 2^-27.1.
  Expr q = a / (a + 2);
  Expr series = polynomial(
      q, {-0.25675923, -0.8031973, 0.49417722, -0.052853636, 0.24516785,
          -0.23339148, 0.17913999, -0.45523137, 0.45249754, -0.14197509});
  // With half of the bits, the square is exact.
  Expr head = fromBits(bitsOf(a) & ~0xfff), square = head * head;
  Expr small = mulAdd(series, q, (head - a) * (head + a));
  Expr exponent = small - square, lost = small - (exponent + square);
  auto [n, r] = reduceByLn2(exponent, 2 * bias);
  Expr tail = timesExp(n, r + lost) / (a + 1);
  return select(x < 0, 2 - tail, tail);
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
