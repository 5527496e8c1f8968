// One arithmetic for real and complex scalars, in the types that derivatives
// are computed in.
#ifndef EINLOOM_DIALECTS_DERIVATIVES_NUMBER_H
#define EINLOOM_DIALECTS_DERIVATIVES_NUMBER_H

#include "dialects/Support/Emitter.h"

namespace mlir::loom::derivatives {

/// Whether a scalar or tensor holds floats or complex numbers.
bool isInexact(Type type);

/// `type` with floats of 32 bits or more. Tangents have such types inside a
/// function, so that each is rounded once, on the way out.
Type widened(Type type);

/// Converts a float to another. Other scalars must have `type` already.
Value convert(Emitter &e, Value scalar, Type type);

/// A widened scalar. A null one is a zero that is known before any arithmetic:
/// it vanishes from sums, and makes a product zero even against infinity.
class Number {
public:
  Number(Emitter &e, Value scalar);

  operator Value() const { return value; }
  explicit operator bool() const { return static_cast<bool>(value); }
  bool isComplex() const { return isa<ComplexType>(value.getType()); }

  /// A constant of the same type.
  Number like(double number) const;
  /// This, or a zero of `type` in place of null.
  Number orZero(Type type) const;

  template <typename RealOp, typename ComplexOp = RealOp, typename... Others>
  Number apply(Others... others) const {
    if (!value)
      return *this;
    return {*e, isComplex() ? e->fold<ComplexOp>(value, Value(others)...)
                            : e->fold<RealOp>(value, Value(others)...)};
  }

  Expr equals(Number other) const;
  Number real() const { return apply<complex::ReOp>(); }
  Number imag() const { return apply<complex::ImOp>(); }
  Number conj() const;
  /// The complex number with this real part.
  Number plusI(Number imaginary) const;

  Number operator-() const { return apply<arith::NegFOp, complex::NegOp>(); }
  Number operator+(Number other) const;
  Number operator-(Number other) const;
  Number operator*(Number other) const;
  Number operator/(Number other) const;
  Number operator+(double number) const { return *this + like(number); }
  Number operator-(double number) const { return *this - like(number); }
  friend Number operator-(double a, Number b) { return b.like(a) - b; }
  friend Number operator*(double a, Number b) { return b.like(a) * b; }
  friend Number operator/(double a, Number b) { return b.like(a) / b; }

  /// This where `condition` holds, and `otherwise` or zero elsewhere.
  Number where(Value condition, Value otherwise = nullptr) const;

private:
  Emitter *e;
  Value value;
};

} // namespace mlir::loom::derivatives

#endif
