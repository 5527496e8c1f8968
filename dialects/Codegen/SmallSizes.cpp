#include "dialects/Codegen/SmallSizes.h"

namespace mlir::loom {

// A model has two, its batch and its sequence, and static sizes inside them.
static constexpr size_t kMinDynamicSizes = 3;

// Finding a task takes as long as gathering this many terms.
static constexpr int64_t kTaskTerms = 128;

// The vectors that repay a run of the depth in which an operand is gathered.
static constexpr int64_t kGatheredRunVectors = 8;

static size_t countDynamicSizes(const Nest &nest) {
  SmallVector<Size> sizes;
  for (const Size &extent : nest.extents)
    if (!extent.constant() && !llvm::is_contained(sizes, extent))
      sizes.push_back(extent);
  return sizes.size();
}

// Whether the vectors of a plan that reads in place are mostly partial, or are
// gathered anyway.
static Expr hasPoorVectors(Emitter &e, const Nest &nest, const Plan &plan) {
  const Loops &axis =
      plan.axes[plan.method == Method::Inner ? kDepth : kColumn];
  bool gathers =
      llvm::any_of(nest.readsOf(nest.terms()), [&](const Access *read) {
        return !axis.empty() && !read->strides[axis.back()].constant();
      });
  if (plan.method == Method::Direct)
    return e.boolean(gathers) | nest.extentOf(axis).isBelow(e, plan.lanes);
  return plan.run.value_or(nest.extentOf(axis))
      .isBelow(e, (gathers ? kGatheredRunVectors : 1) * plan.lanes);
}

Expr turnsOutSmall(Emitter &e, const Nest &nest, ArrayRef<Plan> plans) {
  if (countDynamicSizes(nest) < kMinDynamicSizes || nest.parallel.empty() ||
      nest.isStep() || llvm::any_of(nest.inputs, [](const Access &read) {
        return !read.indirect.empty();
      }))
    return {};
  const Plan &general = plans.back();
  Size terms = 1;
  for (Axis axis : {kRow, kColumn, kDepth})
    terms = terms * nest.extentOf(general.axes[axis]);
  Expr isSmall = terms.isBelow(e, kTaskTerms);
  // Rows that share what they read make up for poor vectors.
  for (const Plan &plan : plans)
    if (plan.method != Method::Packed) {
      bool shares =
          llvm::none_of(nest.readsOf(nest.terms()), [&](const Access *read) {
            return (read->loops & setOf(plan.axes[kColumn])) &&
                   (read->loops & setOf(plan.axes[kRow]));
          });
      isSmall =
          isSmall |
          (hasPoorVectors(e, nest, plan) &
           (e.boolean(!shares) | nest.extentOf(plan.axes[kRow]).isBelow(e, 2)));
    }
  // Gathered vectors run through the results.
  return isSmall & (nest.extentOf(nest.parallel).emit(e) >= general.lanes);
}

} // namespace mlir::loom
