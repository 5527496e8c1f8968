// The circular functions and their inverses.
//
//   |x| = n * pi / 2 + r, and n mod 4 picks one of +-sin(r) and +-cos(r)

#include "dialects/Codegen/Transcendentals.h"

#include <numbers>

namespace mlir::loom {

using std::numbers::pi;

// Up to here three parts of pi / 2 give every bit of r, and an f32 quotient
// keeps |r| within 0.83.
constexpr double kLargestAngle = 0x1p20;

Transcendentals::Quadrant Transcendentals::reduceByQuarterTurns(Expr x) {
  using Parts = std::array<double, 3>;
  Parts quarterTurn =
      isF32() ? Parts{0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50}
              : Parts{0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54,
                      -0x1.f1976b7ed8fbcp-110};
  Expr r = abs(x);
  Whole n = nearest(r, 2 / pi);
  for (double part : quarterTurn)
    r = mulAdd(n.value, -part, r);

  // (sin(r) - r) / r^3 and (cos(r) - 1) / r^2 in z = r^2. The sine's relative
  // error is 2^-27.3 in f32 and 2^-57.9 in f64; the cosine's is smaller.
  Expr z = r * r;
  Expr sine =
      isF32() ? polynomial(z, {-0.1666665, 0.008331838, -0.0001947334})
              : polynomial(z, {-0.1666666666666663, 0.00833333333332184,
                               -0.00019841269829358536, 2.7557313538532763e-06,
                               -2.5050734396131156e-08, 1.589543398315806e-10});
  Expr cosine =
      isF32()
          ? polynomial(z, {-0.5, 0.041666638, -0.0013886951, 2.4392319e-05})
          : polynomial(z, {-0.5, 0.041666666666666595, -0.0013888888888873316,
                           2.4801587288973636e-05, -2.755731420628609e-07,
                           2.0875703660513775e-09, -1.135864764693747e-11});
  return {n.bits, mulAdd(sine, z * r, r), mulAdd(cosine, z, 1)};
}

// Leaves huge angles to the C library. The other lanes keep their results, so
// that no element depends on its neighbours.
template <typename LibraryOp>
Expr Transcendentals::unlessHuge(Expr x, Expr result) {
  Expr isHuge = abs(x) > kLargestAngle, any = isHuge;
  if (isa<VectorType>(type))
    any = e(vector::ReductionOp::create(e, vector::CombiningKind::OR, isHuge));
  return e(e.choose(
      any, [&] { return Values{select(isHuge, e.fold<LibraryOp>(x), result)}; },
      [&] { return Values{result}; })[0]);
}

Expr Transcendentals::sin(Expr x) {
  auto [turns, sine, cosine] = reduceByQuarterTurns(x);
  Expr value = select(equal(turns & 1, 0), sine, cosine);
  return unlessHuge<math::SinOp>(x,
                                 odd(x, flipSign(value, turns << (width - 2))));
}

Expr Transcendentals::cos(Expr x) {
  auto [turns, sine, cosine] = reduceByQuarterTurns(x);
  Expr value = select(equal(turns & 1, 0), cosine, sine);
  return unlessHuge<math::CosOp>(x,
                                 flipSign(value, (turns + 1) << (width - 2)));
}

Expr Transcendentals::tan(Expr x) {
  auto [turns, sine, cosine] = reduceByQuarterTurns(x);
  Expr isEven = equal(turns & 1, 0);
  Expr value = select(isEven, sine, cosine) / select(isEven, cosine, sine);
  return unlessHuge<math::TanOp>(x,
                                 odd(x, flipSign(value, turns << (width - 1))));
}

// asin(a) up to 1/2. Beyond, asin(sqrt((1 - a) / 2)), which is acos(a) / 2.
Expr Transcendentals::foldedAsin(Expr a) {
  Expr isFolded = a > 0.5;
  Expr z = select(isFolded, mulAdd(a, -0.5, 0.5), a * a);
  Expr s = select(isFolded, sqrt(z), a);
  // (asin(s) - s) / s^3 in z = s^2, for s <= 1/2: a relative error of 2^-27.6.
  Expr series = polynomial(
      z, {0.16666754, 0.07495252, 0.04547604, 0.024152081, 0.042211827});
  return mulAdd(series, z * s, s);
}

Expr Transcendentals::asin(Expr x) {
  Expr a = abs(x), angle = foldedAsin(a);
  return odd(x, select(a > 0.5, mulAdd(angle, -2, pi / 2), angle));
}

Expr Transcendentals::acos(Expr x) {
  Expr a = abs(x), angle = odd(x, foldedAsin(a));
  return select(a > 0.5, mulAdd(angle, 2, select(x < 0, pi, number(0))),
                pi / 2 - angle);
}

// The angle of a point with x, y >= 0. `ratio` is the smaller over the larger.
Expr Transcendentals::firstQuadrantAtan(Expr y, Expr x, Expr ratio) {
  // (atan(t) - t) / t^3 in z = t^2, for t <= 1: a relative error of 2^-25.7.
  Expr z = ratio * ratio;
  Expr series =
      polynomial(z, {-0.33333153, 0.19993767, -0.14211008, 0.10665825,
                     -0.07551849, 0.04320774, -0.016365502, 0.00292011});
  Expr angle = mulAdd(series, z * ratio, ratio);
  return select(y > x, pi / 2 - angle, angle);
}

Expr Transcendentals::atan(Expr x) {
  Expr a = abs(x);
  return odd(x, firstQuadrantAtan(a, number(1), select(a > 1, 1 / a, a)));
}

Expr Transcendentals::atan2(Expr y, Expr x) {
  Expr rise = abs(y), run = abs(x), isSteep = rise > run;
  Expr ratio = select(isSteep, run, rise) / select(isSteep, rise, run);
  // 0 / 0 counts as 0, and infinity / infinity as 1.
  ratio = select(equal(rise, run), select(rise > 0, 1, number(0)), ratio);
  Expr angle = firstQuadrantAtan(rise, run, ratio);
  return odd(y, select(bitsOf(x) < 0, pi - angle, angle));
}

} // namespace mlir::loom
