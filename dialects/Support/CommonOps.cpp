// Upstream hashes an op without its regions. A kernel's operands are only its
// sizes, so all kernels of one shape would collide, and each be compared with
// every other. For the length of the CSE, an attribute tells them apart.

#include "dialects/Support/CommonOps.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/CSE.h"

namespace mlir::loom {

bool mergeCommonOps(Operation *root) {
  IRRewriter rewriter(root->getContext());
  StringAttr mark = rewriter.getStringAttr("loom.hash");

  // A hash of what each op computes. Ops that are merged have the same, even if
  // they become equal only once their operands have been merged.
  DenseMap<Operation *, size_t> hashes;
  auto hashOf = [&](Value value) -> size_t {
    if (auto result = dyn_cast<OpResult>(value))
      return llvm::hash_combine(hashes.lookup(result.getOwner()),
                                result.getResultNumber());
    return llvm::hash_value(cast<BlockArgument>(value).getArgNumber());
  };
  root->walk([&](Operation *op) {
    size_t parts = 0; // a sum, since operands may commute
    for (Value operand : op->getOperands())
      parts += hashOf(operand);
    for (Region &region : op->getRegions())
      if (region.hasOneBlock() && !region.front().empty())
        parts += hashes.lookup(&region.front().back());
    size_t hash = hashes[op] =
        llvm::hash_combine(op->getName(), op->hashProperties(), parts);
    if (op->getNumRegions() != 0 && op->getNumResults() != 0)
      op->setDiscardableAttr(
          mark, rewriter.getI64IntegerAttr(static_cast<int64_t>(hash)));
  });

  bool changed = false;
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, root, &changed);
  root->walk([&](Operation *op) {
    if (op->getNumRegions() != 0)
      op->removeDiscardableAttr(mark);
  });
  return changed;
}

} // namespace mlir::loom
