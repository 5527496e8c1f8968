// Turns what no generator claimed into upstream's plain loops, and runs the
// outermost parallel ones on the pool. With nothing claimed, this is the
// reference that the generators are tested against.
//
//   linalg.generic {parallel, reduction}  =>  loom.parallel { scf.for }

#include "dialects/Support/Parallel.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

namespace mlir::loom {
#define GEN_PASS_DEF_LOWERLOOPSPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

// The cycles assumed for a step whose own loops have dynamic bounds.
constexpr int64_t kUnknownStepCost = 2000;

void moveParallelLoopsOut(RewriterBase &rewriter, linalg::GenericOp op) {
  SmallVector<unsigned> order;
  op.getParallelDims(order);
  op.getReductionDims(order);
  if (!llvm::is_sorted(order))
    (void)linalg::interchangeGenericOp(rewriter, op, order);
}

void distribute(scf::ParallelOp loop) {
  Emitter e(loop);
  SmallVector<Expr> extents;
  Expr count = e.index(1);
  for (auto [begin, end, step] :
       llvm::zip(loop.getLowerBound(), loop.getUpperBound(), loop.getStep())) {
    extents.push_back(ceilDiv(max(e(end) - e(begin), 0), e(step)));
    count = count * extents.back();
  }
  count = e.toI64(count);
  Expr cost = count * staticCost(*loop.getBody()).value_or(kUnknownStepCost);
  parallelFor(e, count, cost, e.i64(0), [&](Expr number, Value) {
    IRMapping mapping;
    for (auto [index, digit, begin, step] : llvm::zip(
             loop.getInductionVars(), delinearize(e.toIndex(number), extents),
             loop.getLowerBound(), loop.getStep()))
      mapping.map(index, Value(e(begin) + digit * e(step)));
    for (Operation &op : loop.getBody()->without_terminator())
      e.clone(op, mapping);
  });
  loop.erase();
}

struct LowerLoopsPass : impl::LowerLoopsPassBase<LowerLoopsPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    IRRewriter rewriter(&getContext());
    for (linalg::LinalgOp op : collect<linalg::LinalgOp>(module)) {
      rewriter.setInsertionPoint(op);
      if (auto generic = dyn_cast<linalg::GenericOp>(*op))
        moveParallelLoopsOut(rewriter, generic);
      if (failed(linalg::linalgOpToParallelLoops(rewriter, op))) {
        op.emitOpError("cannot be lowered to loops");
        return signalPassFailure();
      }
      op.erase();
    }
    for (scf::ParallelOp loop : collect<scf::ParallelOp>(module))
      if (loop.getNumResults() == 0 &&
          !loop->getParentOfType<scf::ParallelOp>())
        distribute(loop);
  }
};

} // namespace
} // namespace mlir::loom
