// Logarithms, and the inverse hyperbolic functions made of them.
//
//   log(x) = k * log(2) + log(1 + f),  where sqrt(1/2) <= 1 + f < sqrt(2)
//   log(1 + f) = 2 * atanh(s),         where s = f / (2 + f)

#include "dialects/Codegen/Transcendentals.h"

#include <numbers>

namespace mlir::loom {

using namespace std::numbers;

// For positive, finite x.
Transcendentals::Logarithm Transcendentals::splitLog(Expr x) {
  Expr isSubnormal = x < std::ldexp(1.0, 1 - bias);
  Expr normal = select(isSubnormal, x * (1 / epsilon()), x);
  // After this addition the exponent steps at sqrt(2) instead of 2.
  Expr least = bitsOf(number(sqrt2 / 2));
  Expr bits = bitsOf(normal) + (bitsOf(number(1)) - least);
  Expr f = fromBits((bits & llvm::maxUIntN(mantissa)) + least) - 1;
  // AVX2 cannot convert an i64, so k goes through the low bits of a float.
  Expr carrier = number(1 / epsilon());
  Expr k = fromBits((bits >> mantissa) | bitsOf(carrier)) -
           select(isSubnormal, carrier + (bias + mantissa), carrier + bias);

  // (2 * atanh(s) - 2 * s) / s^3 in z = s^2, for |s| <= 0.1716. It gives the
  // logarithm a relative error of 2^-30.2 in f32 and 2^-59.5 in f64.
  Expr s = f / (f + 2), z = s * s;
  Expr series = isF32()
                    ? polynomial(z, {0.66666776, 0.39977583, 0.29870808})
                    : polynomial(z, {0.6666666666666734, 0.3999999999941654,
                                     0.2857142874206568, 0.22222198599966722,
                                     0.1818356317041419, 0.1531407544378055,
                                     0.14795738488215943});
  // 2 * s = f - s * f, which keeps the rounding of s out of the leading term.
  return {k, f, s * mulAdd(series, z, negate(f))};
}

Expr Transcendentals::withLogLimits(Expr x, Expr result) {
  return select(x <= 0, select(x < 0, kNaN, number(-kInfinity)),
                select(x < kInfinity, result, x));
}

Expr Transcendentals::log(Expr x) {
  auto [k, head, tail] = splitLog(x);
  return withLogLimits(x, mulAdd(k, ln2, head + tail));
}

// `ofE` and `ofTwo` are the logarithms of e and 2 in the base.
Expr Transcendentals::logInBase(Expr x, double ofE, double ofTwo) {
  auto [k, head, tail] = splitLog(x);
  // Multiples of `high` are exact, and so the powers of the base come out
  // whole.
  double high = std::ldexp(std::floor(std::ldexp(ofTwo, 12)), -12);
  Expr small = mulAdd(head, ofE, mulAdd(k, ofTwo - high, tail * ofE));
  return withLogLimits(x, mulAdd(k, high, small));
}

Expr Transcendentals::log2(Expr x) { return logInBase(x, log2e, 1); }

Expr Transcendentals::log10(Expr x) {
  return logInBase(x, log10e, 0.3010299956639812);
}

Expr Transcendentals::log1p(Expr x) {
  Expr sum = x + 1, lost = x - (sum - 1);
  auto [k, head, tail] = splitLog(sum);
  Expr result = mulAdd(k, ln2, head + (tail + lost / sum));
  return select(equal(x, 0), x, withLogLimits(sum, result));
}

// Past 1 / epsilon, asinh(x) and acosh(x) are log(2 * x), and x^2 may overflow.

Expr Transcendentals::asinh(Expr x) {
  Expr a = abs(x), isLarge = a > 1 / epsilon();
  Expr excess = a * a / (sqrt(mulAdd(a, a, 1)) + 1);
  return odd(x, log1p(select(isLarge, a, a + excess)) +
                    select(isLarge, ln2, number(0)));
}

Expr Transcendentals::acosh(Expr x) {
  Expr t = select(x < 1, kNaN, x - 1), isLarge = x > 1 / epsilon();
  return log1p(select(isLarge, t, t + sqrt(mulAdd(t, t, t + t)))) +
         select(isLarge, ln2, number(0));
}

Expr Transcendentals::atanh(Expr x) {
  Expr a = abs(x);
  return odd(x, log1p((a + a) / (1 - a)) * 0.5);
}

} // namespace mlir::loom
