// Records what a caller needs to know of each entry: whether it is too short
// to be worth releasing a lock for, and whether it can fail after writing to a
// result, in which case the runtime protects a caller's `out` with a copy.

#include "dialects/Support/Failures.h"
#include "dialects/Support/Parallel.h"
#include "dialects/Support/Signature.h"
#include "dialects/Transforms/Passes.h"

namespace mlir::loom {
#define GEN_PASS_DEF_SUMMARIZEENTRIESPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

bool failsLate(func::FuncOp entry) {
  bool hasResult = false, fails = false;
  entry.walk([&](Operation *op) {
    hasResult |= isa<ResultOp>(op);
    fails |= hasResult && canFail(op);
  });
  return fails;
}

struct SummarizeEntriesPass
    : impl::SummarizeEntriesPassBase<SummarizeEntriesPass> {
  void runOnOperation() override {
    Builder b(&getContext());
    for (auto entry : getOperation().getOps<func::FuncOp>()) {
      if (!entry->hasAttr(attr::kEntry))
        continue;
      entry->setAttr(attr::kCost, b.getI64IntegerAttr(
                                      staticCost(entry.front()).value_or(-1)));
      if (failsLate(entry))
        entry->setAttr(attr::kFailsLate, b.getUnitAttr());
    }
  }
};

} // namespace
} // namespace mlir::loom
