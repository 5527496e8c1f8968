#include "dialects/Support/Failures.h"

#include "dialects/Loom/Loom.h"
#include "dialects/Support/Rewriting.h"

namespace mlir::loom {
namespace {

bool holdsCheck(Operation *root) {
  return root
      ->walk([](Operation *op) {
        return canFail(op) ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

// Copies the scalar ops of a nest of loops.
struct Splitter {
  // Stops at a check that it cannot copy, which may guard whatever follows.
  bool copy(scf::ForOp loop) {
    auto twin =
        scf::ForOp::create(e, mapping.lookupOrDefault(loop.getLowerBound()),
                           mapping.lookupOrDefault(loop.getUpperBound()),
                           mapping.lookupOrDefault(loop.getStep()),
                           ValueRange(), nullptr, loop.getUnsignedCmp());
    mapping.map(loop.getInductionVar(), twin.getInductionVar());
    OpBuilder::InsertionGuard guard(e);
    e.setInsertionPointToStart(twin.getBody());
    return llvm::all_of(loop.getBody()->without_terminator(),
                        [&](Operation &op) { return copy(&op); });
  }

  bool copy(Operation *op) {
    auto inner = dyn_cast<scf::ForOp>(op);
    if (inner && areKnown(op->getOperands().take_front(3)))
      return copy(inner);
    if (op->getNumRegions() || !areKnown(op->getOperands()) ||
        llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>) ||
        (!isMemoryEffectFree(op) && !isa<CheckOp>(op)))
      return !holdsCheck(op);
    Operation *twin = e.clone(*op, mapping);
    if (canFail(op))
      copied.push_back(op);
    // A bound that nothing reads would be dropped.
    if (auto bound = dyn_cast<BoundOp>(twin)) {
      Value holds = arith::CmpIOp::create(e, arith::CmpIPredicate::ult,
                                          bound.getIndex(), bound.getSize());
      CheckOp::create(e, holds, Fault::index, bound.getMessage(),
                      bound->getOperands());
      mapping.map(op->getResult(0), bound.getIndex());
    }
    return true;
  }

  bool areKnown(ValueRange values) {
    return llvm::all_of(values, [&](Value value) {
      return mapping.contains(value) || root.isDefinedOutsideOfLoop(value);
    });
  }

  scf::ForOp root;
  Emitter e{root};
  IRMapping mapping;
  SmallVector<Operation *> copied;
};

} // namespace

bool canFail(Operation *op) {
  return isa<CheckOp, BoundOp, DeriveOp, func::CallOp>(op);
}

void splitChecks(scf::ForOp loop) {
  Splitter splitter{loop};
  splitter.copy(loop);
  for (Operation *check : splitter.copied)
    replace(check, check->getOperands().take_front(check->getNumResults()));
  SmallVector<Operation *> twins = collect(loop->getPrevNode());
  for (Operation *op : llvm::reverse(twins))
    if (!op->getNumRegions() && isOpTriviallyDead(op))
      op->erase();
}

void failFirst(Block &block, ArrayRef<Operation *> writes) {
  DenseSet<Operation *> needed;
  SmallVector<Operation *> first;
  for (Operation &op : llvm::reverse(block)) {
    if (!needed.contains(&op) && !holdsCheck(&op))
      continue;
    if (llvm::is_contained(writes, &op))
      return;
    first.push_back(&op);
    op.walk([&](Operation *user) {
      for (Value operand : user->getOperands())
        needed.insert(operand.getDefiningOp());
    });
  }
  for (Operation *op : first)
    op->moveBefore(&block, block.begin());
}

} // namespace mlir::loom
