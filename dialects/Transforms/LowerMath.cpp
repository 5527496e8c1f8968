// Expands the ops that LLVM has no accurate counterpart for, or calls the C
// library for them.
//
//   math.isinf %x  =>  abs(%x) == inf          math.cbrt %x  =>  cbrtf(%x)

#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"

namespace mlir::loom {
#define GEN_PASS_DEF_LOWERMATHPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

Values expand(Emitter &e, Operation *op) {
  if (!isa<math::MathDialect>(op->getDialect()))
    return {};
  constexpr double infinity = std::numeric_limits<double>::infinity();
  Expr x = e(op->getOperand(0));
  auto magnitude = [&] { return e.fold<math::AbsFOp>(x); };
  if (isa<math::IsInfOp>(op))
    return {equal(magnitude(), infinity)};
  if (isa<math::IsNormalOp>(op)) {
    double smallest = getElementTypeOrSelf(x.type()).isF32()
                          ? std::numeric_limits<float>::min()
                          : std::numeric_limits<double>::min();
    return {(magnitude() >= smallest) & (magnitude() < infinity)};
  }
  if (auto clamp = dyn_cast<math::ClampFOp>(op))
    return {max(min(x, e(clamp.getMax())), e(clamp.getMin()))};
  if (isa<math::SincosOp>(op))
    return {e.fold<math::SinOp>(x), e.fold<math::CosOp>(x)};
  if (auto power = dyn_cast<math::FPowIOp>(op)) {
    // LLVM's powi takes only a scalar i32, and its error grows with it.
    Type f64 = withElement(x.type(), e.getF64Type());
    Expr result = e.fold<math::PowFOp>(
        x.type() == f64 ? x : e.fold<arith::ExtFOp>(f64, x),
        e.fold<arith::SIToFPOp>(f64, power.getRhs()));
    return {x.type() == f64 ? result
                            : e.fold<arith::TruncFOp>(x.type(), result)};
  }
  return {};
}

struct LowerMathPass : impl::LowerMathPassBase<LowerMathPass> {
  void runOnOperation() override {
    for (Operation *op : collect(getOperation())) {
      Emitter e(op);
      if (Values results = expand(e, op); !results.empty())
        replace(op, results);
    }

    RewritePatternSet patterns(&getContext());
    populateMathToLibmConversionPatterns(patterns);
    arith::populateCeilFloorDivExpandOpsPatterns(patterns);
    ConversionTarget target(getContext());
    target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
    target.addIllegalOp<math::AcoshOp, math::AsinhOp, math::AtanhOp,
                        math::CbrtOp, math::ErfOp, math::ErfcOp, math::ExpM1Op,
                        math::Log1pOp, arith::CeilDivSIOp, arith::CeilDivUIOp,
                        arith::FloorDivSIOp>();
    SmallVector<Operation *> ops = collect(getOperation());
    llvm::erase_if(ops, [&](Operation *op) { return !target.isIllegal(op); });
    if (failed(applyPartialConversion(ops, target, std::move(patterns))))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlir::loom
