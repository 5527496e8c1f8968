// Moves the checks that depend only on sizes and scalar arguments to the top
// of an entry, so that a bad call fails before any memory is touched. Behind a
// check that two sizes are equal, one of them stands for both.
//
//   work(%n); loom.check %n == %m; work(%m)
//   =>
//   loom.check %n == %m; work(%n); work(%n)

#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

namespace mlir::loom {
#define GEN_PASS_DEF_HOISTCHECKSPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

void unifySizes(CheckOp check) {
  auto comparison = check.getCondition().getDefiningOp<arith::CmpIOp>();
  if (!comparison || comparison.getPredicate() != arith::CmpIPredicate::eq)
    return;
  Value kept = comparison.getRhs(), dropped = comparison.getLhs();
  if (!kept.getType().isIndex())
    return;
  // Computed sizes say more than those of arguments, and constants most.
  if (getConstantIntValue(dropped) ||
      (!getConstantIntValue(kept) && !dropped.getDefiningOp<SizeOp>()))
    std::swap(kept, dropped);
  // A product of sizes is -1 if it overflows, which no argument's size is.
  if (auto product = kept.getDefiningOp<arith::SelectOp>();
      product && dropped.getDefiningOp<SizeOp>() &&
      isConstantIntValue(product.getFalseValue(), -1))
    kept = product.getTrueValue();
  dropped.replaceUsesWithIf(kept, [&](OpOperand &use) {
    return check->isBeforeInBlock(
        check->getBlock()->findAncestorOpInBlock(*use.getOwner()));
  });
}

struct HoistChecksPass : impl::HoistChecksPassBase<HoistChecksPass> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      if (!function.getBody().hasOneBlock())
        continue;
      Block &body = function.front();
      // Hoisted ops gather in front of this one.
      Emitter e(&body.front());
      Operation *work = arith::ConstantIndexOp::create(e, 0);
      for (CheckOp check : llvm::to_vector(body.getOps<CheckOp>())) {
        if (hoistBefore(check->getOperands(), work))
          check->moveBefore(work);
        unifySizes(check);
      }
      work->erase();
    }
  }
};

} // namespace
} // namespace mlir::loom
