// Upstream's canonicalization and CSE, with two differences: the size of an
// array is traced to where it was decided, so that equal sizes are one value,
// and two casts that each round are never merged into one.

#include "dialects/Transforms/Passes.h"

#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

namespace mlir::loom {
#define GEN_PASS_DEF_SIMPLIFYPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

// Upstream rewrites truncf(sitofp(x)) as sitofp(x), and the same for uitofp.
constexpr StringLiteral kMergesRoundings = "TruncF";

struct SimplifyPass : impl::SimplifyPassBase<SimplifyPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    MLIRContext *context = &getContext();
    RewritePatternSet patterns(context);
    for (Dialect *dialect : context->getLoadedDialects())
      dialect->getCanonicalizationPatterns(patterns);
    for (RegisteredOperationName name : context->getRegisteredOperations())
      name.getCanonicalizationPatterns(patterns, context);
    memref::populateResolveRankedShapedTypeResultDimsPatterns(patterns);
    llvm::erase_if(patterns.getNativePatterns(), [](const auto &pattern) {
      return pattern->getDebugName().contains(kMergesRoundings);
    });
    FrozenRewritePatternSet frozen(std::move(patterns));

    GreedyRewriteConfig config;
    config.setUseTopDownTraversal().setRegionSimplificationLevel(
        GreedySimplifyRegionLevel::Normal);
    IRRewriter rewriter(context);
    // Merging two sizes can decide a check; a third round finds little.
    bool changed = true;
    for (int round = 0; changed && round < 2; ++round) {
      (void)applyPatternsGreedily(module, frozen, config);
      DominanceInfo dominance;
      eliminateCommonSubExpressions(rewriter, dominance, module, &changed);
    }
  }
};

} // namespace
} // namespace mlir::loom
