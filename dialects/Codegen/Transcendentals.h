// The elementary functions as straight-line arithmetic on f32 or f64, scalar or
// vector. Each reduces its argument to a short interval and evaluates a minimax
// polynomial there. docs/accuracy.md states the errors.
#ifndef EINLOOM_DIALECTS_CODEGEN_TRANSCENDENTALS_H
#define EINLOOM_DIALECTS_CODEGEN_TRANSCENDENTALS_H

#include "dialects/Support/Emitter.h"
#include "dialects/Target/Target.h"

namespace mlir::loom {

/// Builds functions of values of one type.
class Transcendentals {
public:
  Transcendentals(Emitter &e, Type type, const Target &target);

  Expr exp(Expr x);
  Expr exp2(Expr x);
  Expr expm1(Expr x);
  Expr sinh(Expr x);
  Expr cosh(Expr x);
  Expr tanh(Expr x);

  Expr log(Expr x);
  Expr log2(Expr x);
  Expr log10(Expr x);
  Expr log1p(Expr x);
  Expr asinh(Expr x);
  Expr acosh(Expr x);
  Expr atanh(Expr x);

  /// These need a fused multiply-add.
  Expr sin(Expr x);
  Expr cos(Expr x);
  Expr tan(Expr x);

  /// These are for f32 only.
  Expr asin(Expr x);
  Expr acos(Expr x);
  Expr atan(Expr x);
  Expr atan2(Expr y, Expr x);
  Expr erf(Expr x);
  Expr erfc(Expr x);
  Expr cbrt(Expr x);
  Expr pow(Expr x, Expr y);

private:
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();
  static constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

  /// A whole number as a float, and in the low bits of an integer.
  struct Whole {
    Expr value, bits;
  };
  /// An argument as a whole number of periods, and what is left.
  struct Reduced {
    Whole count;
    Expr rest;
  };
  /// log(x) = exponent * log(2) + head + tail, with head exact and tail small.
  struct Logarithm {
    Expr exponent, head, tail;
  };
  /// The sine and cosine of what is left of |x| after whole quarter turns.
  struct Quadrant {
    Expr turns, sine, cosine;
  };

  Expr minusLn2Times(Expr x, Expr n);
  Reduced reduceByLn2(Expr x, int offset);
  Expr expm1Quotient(Expr r);
  Expr reducedExp(Expr r);
  Expr timesExp(Whole n, Expr r);
  Expr scaledExpm1(Expr x, int scale);
  Logarithm splitLog(Expr x);
  Expr logInBase(Expr x, double ofE, double ofTwo);
  Expr withLogLimits(Expr x, Expr result);
  Quadrant reduceByQuarterTurns(Expr x);
  template <typename LibraryOp>
  Expr unlessHuge(Expr x, Expr result);
  Expr foldedAsin(Expr a);
  Expr firstQuadrantAtan(Expr y, Expr x, Expr ratio);

  Expr number(Operand x) { return x.like(e.zero(type)); }
  Expr bitsOf(Expr x) { return e.bitcast(x, e.getIntegerType(width)); }
  Expr fromBits(Expr x) { return e.bitcast(x, getElementTypeOrSelf(type)); }
  Expr abs(Expr x) { return e.fold<math::AbsFOp>(x); }
  Expr sqrt(Expr x) { return e.fold<math::SqrtOp>(x); }
  Expr negate(Expr x) { return e.fold<arith::NegFOp>(x); }
  /// `x`, negated where the top bit of the integer `sign` is set.
  Expr flipSign(Expr x, Expr sign);
  /// An odd function of `x`, from its value at |x|.
  Expr odd(Expr x, Expr value) { return flipSign(value, bitsOf(x)); }
  /// One instruction each on x86, unlike min and max. A NaN in `x` stays.
  static Expr atMost(Expr x, double top) { return select(x > top, top, x); }
  static Expr atLeast(Expr x, double low) { return select(x < low, low, x); }
  /// a * b + c, fused if the target can.
  Expr mulAdd(Operand a, Operand b, Operand c);
  /// The coefficients start with the constant term.
  Expr polynomial(Expr x, ArrayRef<double> coefficients);
  /// Rounds x * factor, which must be small, and adds `offset` to its bits.
  Whole nearest(Expr x, double factor, int offset = 0);
  /// Computes in f64, where the errors of a plain formula do not reach f32.
  Expr inF64(Expr x, function_ref<Expr(Transcendentals &, Expr)> formula);

  bool isF32() const { return width == 32; }
  /// Floats of this size are 1 apart, so adding it rounds.
  double carrier() const { return std::ldexp(1.5, mantissa); }
  /// The gap between 1 and the next number.
  double epsilon() const { return std::ldexp(1.0, -mantissa); }

  Emitter &e;
  Type type;
  const Target &target;
  int width, mantissa, bias;
};

} // namespace mlir::loom

#endif
