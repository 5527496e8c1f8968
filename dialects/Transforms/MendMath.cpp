#include "dialects/Transforms/MendMath.h"

#include "dialects/Support/Rewriting.h"

namespace mlir::loom {

// Upstream's lowering gives 0 at -1, and loses its digits near there.
static void expand(complex::Log1pOp op) {
  Emitter e(op);
  Expr x = e.fold<complex::ReOp>(op.getComplex()),
       y = e.fold<complex::ImOp>(op.getComplex());
  auto abs = [&](Value value) { return e.fold<math::AbsFOp>(value); };
  Expr run = abs(x + 1), rise = abs(y), isSteep = rise > run;
  Expr large = select(isSteep, rise, run), small = select(isSteep, run, rise);
  Expr ratio = select(equal(small, large), 1, small / large);
  Expr isNearZero = (abs(x) < 0.5) & (rise < 0.5);
  Expr excess = select(isNearZero, x * (x + 2) + y * y, ratio * ratio);
  Expr real = e.fold<math::Log1pOp>(excess) * 0.5 +
              e.fold<math::LogOp>(select(isNearZero, 1, large));
  real = select(equal(run, HUGE_VAL) | equal(rise, HUGE_VAL), HUGE_VAL, real);
  Value angle = math::Atan2Op::create(e, y, x + 1);
  replace(op, {e.fold<complex::CreateOp>(op.getType(), real, angle)});
}

// Whether `x` is what avoidOrigin() makes.
static bool isGuard(Value x) {
  auto choice = x.getDefiningOp<arith::SelectOp>();
  auto sign = choice ? choice.getTrueValue().getDefiningOp<math::CopySignOp>()
                     : nullptr;
  return sign && sign.getRhs() == choice.getFalseValue() &&
         matchPattern(sign.getLhs(), m_PosInfFloat());
}

// Upstream folds two constant zeros to NaN. An infinite x has the same angle.
static void avoidOrigin(math::Atan2Op op) {
  if (isGuard(op.getRhs()))
    return;
  Emitter e(op);
  Expr y = e(op.getLhs()), x = e(op.getRhs());
  op.getRhsMutable().set(
      select(equal(y, 0) & equal(x, 0),
             e.fold<math::CopySignOp>(e.real(x.type(), HUGE_VAL), x), x));
}

void mendMath(Operation *root) {
  llvm::for_each(collect<complex::Log1pOp>(root), expand);
  llvm::for_each(collect<math::Atan2Op>(root), avoidOrigin);
}

} // namespace mlir::loom
