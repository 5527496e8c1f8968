// A tangent is multiplied by its slope, and never divided by the reciprocal, so
// that it stays zero where a sparse tensor stores nothing.

#include "dialects/Derivatives/ScalarRules.h"

#include "dialects/Loom/Loom.h"

#include <numbers>

namespace mlir::loom::derivatives {
namespace {

using arith::CmpFPredicate;
using std::numbers::inv_sqrtpi;
using std::numbers::ln10;
using std::numbers::ln2;

Number exp(Number x) { return x.apply<math::ExpOp, complex::ExpOp>(); }
Number sin(Number x) { return x.apply<math::SinOp, complex::SinOp>(); }
Number cos(Number x) { return x.apply<math::CosOp, complex::CosOp>(); }
Number rsqrt(Number x) { return 1 / x.apply<math::SqrtOp>(); }

// The slope of a function of `x` alone, whose value is `y`; or null.
Value slopeOf(Operation *op, Number x, Number y) {
  if (isa<math::ExpOp, complex::ExpOp>(op))
    return y;
  if (isa<math::Exp2Op>(op))
    return ln2 * y;
  if (isa<math::ExpM1Op, complex::Expm1Op>(op))
    return exp(x);
  if (isa<math::LogOp, complex::LogOp>(op))
    return 1 / x;
  if (isa<math::Log2Op, math::Log10Op>(op))
    return 1 / (isa<math::Log2Op>(op) ? ln2 : ln10) / x;
  if (isa<math::Log1pOp, complex::Log1pOp>(op))
    return 1 / (x + 1);
  if (isa<math::SqrtOp, complex::SqrtOp>(op))
    return 0.5 / y;
  if (isa<math::RsqrtOp, complex::RsqrtOp>(op))
    return -0.5 * y / x;
  if (isa<math::CbrtOp>(op))
    return 1 / (3 * y * y);
  if (isa<math::SinOp, complex::SinOp>(op))
    return cos(x);
  if (isa<math::CosOp, complex::CosOp>(op))
    return -sin(x);
  if (isa<math::TanOp, complex::TanOp>(op))
    return y * y + 1;
  if (isa<math::SinhOp>(op))
    return x.apply<math::CoshOp>();
  if (isa<math::CoshOp>(op))
    return x.apply<math::SinhOp>();
  if (isa<math::TanhOp, complex::TanhOp>(op))
    return (1 - y) * (y + 1);
  if (isa<math::AsinOp>(op))
    return rsqrt((1 - x) * (x + 1));
  if (isa<math::AcosOp>(op))
    return -rsqrt((1 - x) * (x + 1));
  if (isa<math::AtanOp>(op))
    return 1 / (x * x + 1);
  if (isa<math::AsinhOp>(op))
    return rsqrt(x * x + 1);
  if (isa<math::AcoshOp>(op))
    return rsqrt((x - 1) * (x + 1));
  if (isa<math::AtanhOp>(op))
    return 1 / ((1 - x) * (x + 1));
  if (isa<math::ErfOp, math::ErfcOp>(op))
    return (isa<math::ErfOp>(op) ? 2 : -2) * inv_sqrtpi * exp(-(x * x));
  if (isa<math::AbsFOp>(op))
    return x.like(0).where(x.equals(x.like(0)),
                           x.like(1).apply<math::CopySignOp>(x));
  return nullptr;
}

// The two sides of a tie get half each, as in PyTorch and JAX.
Number shareOf(Emitter &e, Number tangent, Number own, Number other,
               Number result, bool skipsNaN) {
  Expr loses =
      e.fold<arith::CmpFOp>(skipsNaN ? CmpFPredicate::UNE : CmpFPredicate::ONE,
                            Value(own), Value(result));
  Number share = own.like(0.5).where(own.equals(other), own.like(1));
  return Number(e, nullptr).where(loses, tangent * share);
}

// At a base of 0, neither slope multiplies 0 by infinity.
Number powerRule(Number x, Number n, Number y, Number dx, Number dn) {
  Expr isZero = x.equals(x.like(0));
  Number lower = n.like(0).where(isZero & n.equals(n.like(0)), n - 1);
  Number base = x.like(1).where(isZero, x);
  return dx * (n * x.apply<math::PowFOp, complex::PowOp>(lower)) +
         dn * (y * base.apply<math::LogOp, complex::LogOp>());
}

// The float whose bits, or a neighbour's, are `bits`: nextafter is written so.
Value floatBehind(Value bits) {
  Operation *op = bits.getDefiningOp();
  if (isa_and_nonnull<arith::BitcastOp>(op))
    return op->getOperand(0);
  if (isa_and_nonnull<arith::AddIOp, arith::SubIOp>(op) &&
      (isConstantIntValue(op->getOperand(1), 1) ||
       isConstantIntValue(op->getOperand(1), -1)))
    return floatBehind(op->getOperand(0));
  auto choice = dyn_cast_or_null<arith::SelectOp>(op);
  if (!choice)
    return nullptr;
  Value source = floatBehind(choice.getTrueValue());
  return source == floatBehind(choice.getFalseValue()) ? source : nullptr;
}

// Other arithmetic on the bits of a float hides its derivative.
FailureOr<Value> linearizeBits(arith::BitcastOp op, Tangents tangents) {
  if (Value source = floatBehind(op.getIn());
      source && source.getType() == op.getType())
    return tangents(source);
  SetVector<Value> sources;
  sources.insert(op.getIn());
  for (size_t i = 0; i < sources.size(); ++i) {
    if (tangents(sources[i]))
      return failure();
    Operation *producer = sources[i].getDefiningOp();
    if (producer && !isInexact(sources[i].getType()) &&
        !isa<arith::CmpFOp, arith::CmpIOp, arith::FPToSIOp, arith::FPToUIOp,
             tensor::DimOp>(producer))
      sources.insert_range(producer->getOperands());
  }
  return Value();
}

} // namespace

FailureOr<Value> linearizeScalar(Emitter &e, OpResult result,
                                 Tangents tangents) {
  Operation *op = result.getOwner();
  if (auto bitcast = dyn_cast<arith::BitcastOp>(op))
    return linearizeBits(bitcast, tangents);
  if (llvm::none_of(op->getOperands(), tangents) ||
      isa<math::FloorOp, math::CeilOp, math::RoundOp, math::RoundEvenOp,
          math::TruncOp>(op))
    return Value();
  auto in = [&](unsigned i) { return Number(e, op->getOperand(i)); };
  auto d = [&](unsigned i) { return Number(e, tangents(op->getOperand(i))); };
  Number x = in(0), y(e, result), dx = d(0);

  if (isa<KeepOp>(op))
    return Value(dx);
  if (isa<arith::ExtFOp, arith::TruncFOp>(op))
    return convert(e, dx, widened(result.getType()));
  if (isa<arith::SelectOp>(op))
    return Value(d(1).where(x, d(2)));
  if (isa<arith::NegFOp, complex::NegOp>(op))
    return Value(-dx);
  if (isa<arith::AddFOp, complex::AddOp>(op))
    return Value(dx + d(1));
  if (isa<arith::SubFOp, complex::SubOp>(op))
    return Value(dx - d(1));
  if (isa<arith::MulFOp, complex::MulOp>(op))
    return Value(dx * in(1) + x * d(1));
  if (isa<math::FmaOp>(op))
    return Value(dx * in(1) + x * d(1) + d(2));
  if (isa<arith::DivFOp, complex::DivOp>(op))
    return Value(dx / in(1) - d(1) * (y / in(1)));
  if (isa<arith::RemFOp>(op))
    return Value(dx - d(1) * ((x - y) / in(1)).apply<math::RoundEvenOp>());
  if (isa<arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp,
          arith::MinNumFOp>(op)) {
    bool skipsNaN = isa<arith::MaxNumFOp, arith::MinNumFOp>(op);
    return Value(shareOf(e, dx, x, in(1), y, skipsNaN) +
                 shareOf(e, d(1), in(1), x, y, skipsNaN));
  }
  if (isa<math::ClampFOp>(op))
    return Value(dx.where(y.equals(x), d(2).where(y.equals(in(2)), d(1))));
  if (isa<math::CopySignOp>(op))
    return Value(dx * x.like(1).where(x.equals(y), x.like(-1)));
  if (isa<math::Atan2Op, complex::Atan2Op>(op)) {
    Number square = x * x + in(1) * in(1);
    return Value(dx * (in(1) / square) - d(1) * (x / square));
  }
  if (isa<math::PowFOp, complex::PowOp>(op))
    return Value(powerRule(x, in(1), y, dx, d(1)));
  if (isa<math::FPowIOp, complex::PowiOp>(op)) {
    Type type = Value(x.isComplex() ? x.real() : x).getType();
    Number n(e, e.fold<arith::SIToFPOp>(type, op->getOperand(1)));
    return Value(powerRule(x, x.isComplex() ? n.plusI(d(1)) : n, y, dx, d(1)));
  }
  if (isa<math::SincosOp>(op))
    return Value(dx * (result.getResultNumber() == 0 ? cos(x) : -sin(x)));

  if (isa<complex::CreateOp>(op))
    return Value(dx.plusI(d(1)));
  if (isa<complex::ReOp, complex::ImOp>(op))
    return Value(isa<complex::ReOp>(op) ? dx.real() : dx.imag());
  if (isa<complex::ConjOp>(op))
    return Value(dx.conj());
  if (isa<complex::AbsOp>(op))
    return Value((dx * x.apply<complex::SignOp>().conj()).real());
  if (isa<complex::AngleOp, complex::SignOp>(op)) {
    Number turn = (dx * x.like(0).where(x.equals(x.like(0)), 1 / x)).imag();
    return Value(
        isa<complex::AngleOp>(op) ? turn : Number(e, nullptr).plusI(turn) * y);
  }

  if (Value slope = slopeOf(op, x, y))
    return Value(dx * Number(e, slope));
  return failure();
}

// A cotangent c pairs with a tangent t as the real part of c * t.
FailureOr<Value> transposeScalar(Emitter &e, OpOperand &operand,
                                 Value cotangent, const IRMapping &primals) {
  Operation *op = operand.getOwner();
  unsigned position = operand.getOperandNumber();
  auto in = [&](unsigned i) {
    return Number(e, primals.lookupOrDefault(op->getOperand(i)));
  };
  Number c(e, cotangent), zero(e, nullptr);

  if (isa<arith::AddFOp, complex::AddOp, KeepOp>(op))
    return Value(c);
  if (isa<arith::SubFOp, complex::SubOp>(op))
    return Value(position == 0 ? c : -c);
  if (isa<arith::NegFOp, complex::NegOp>(op))
    return Value(-c);
  if (isa<arith::MulFOp, complex::MulOp>(op))
    return Value(c * in(1 - position));
  if (isa<arith::DivFOp, complex::DivOp>(op) && position == 0)
    return Value(c / in(1));
  if (isa<arith::ExtFOp, arith::TruncFOp>(op))
    return convert(e, c, widened(operand.get().getType()));
  if (isa<arith::SelectOp>(op))
    return Value(position == 1 ? c.where(in(0)) : zero.where(in(0), c));
  if (isa<complex::CreateOp>(op))
    return Value(position == 0 ? c.real() : -c.imag());
  if (isa<complex::ReOp>(op))
    return Value(c.plusI(zero));
  if (isa<complex::ImOp>(op))
    return Value(zero.plusI(-c));
  if (isa<complex::ConjOp>(op))
    return Value(c.conj());
  return failure();
}

LogicalResult refuse(Operation *op, const Twine &reason) {
  return emitError(op->getLoc())
         << "the derivative of '" << op->getName() << "' is not supported"
         << (reason.isTriviallyEmpty() ? "" : " ") << reason;
}

} // namespace mlir::loom::derivatives
