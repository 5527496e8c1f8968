#include "dialects/Codegen/SmallSizes.h"

#include "dialects/Codegen/Blocks.h"

namespace mlir::loom {

// A model has two, its batch and its sequence, and static sizes inside them.
static constexpr size_t kMinDynamicSizes = 3;

// Finding a task takes as long as gathering this many terms.
static constexpr int64_t kTaskTerms = 128;

// The same for a row of a packed tile, and for storing a gathered result.
static constexpr int64_t kRowTerms = 16, kStoredTerms = 2;

// Up to this depth, rows of so many vectors are best stored one at a time.
static constexpr int64_t kShallowDepth = 4, kLongRowVectors = 8;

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
  SmallVector<const Access *> packed = nest.readsOf(plan.lhs);
  bool gathers =
      llvm::any_of(nest.readsOf(nest.terms()), [&](const Access *read) {
        return !axis.empty() && !read->strides[axis.back()].constant() &&
               !llvm::is_contained(packed, read);
      });
  if (plan.method == Method::Direct)
    return e.boolean(gathers) | nest.extentOf(axis).isBelow(e, plan.lanes);
  return plan.run.value_or(nest.extentOf(axis))
      .isBelow(e, (gathers ? kGatheredRunVectors : 1) * plan.lanes);
}

static Plan gathered(Emitter &e, const Nest &nest, const Target &target,
                     ArrayRef<Plan> plans) {
  const Plan &general = plans.back();
  Size terms = 1;
  for (Axis axis : {kRow, kColumn, kDepth})
    terms = terms * nest.extentOf(general.axes[axis]);
  Expr isSmall = terms.isBelow(e, kTaskTerms);
  if (general.method == Method::Packed)
    isSmall =
        isSmall | (nest.extentOf(general.axes[kColumn]).emit(e) *
                       (nest.extentOf(nest.depth).emit(e) + kStoredTerms) <
                   kRowTerms);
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
  Plan plan = planGather(nest, general.lanes);
  plan.axes[kDepth] = general.axes[kDepth];
  // Its vectors run through the results.
  plan.condition =
      isSmall & (nest.extentOf(nest.parallel).emit(e) >= plan.lanes);
  return withBlocks(plan, nest, target);
}

// The axes of `skinny` for any number of rows, with the tile of an outer
// product.
static Plan shallow(Emitter &e, const Nest &nest, const Target &target,
                    const Plan &skinny) {
  Plan plan{.method = Method::Direct,
            .axes = skinny.axes,
            .lanes = skinny.lanes,
            .lhs = skinny.lhs};
  Nest flat = nest;
  flat.extents[nest.depth[0]] = 1;
  plan = withBlocks(plan, flat, target);
  plan.depthBlock = std::max<int64_t>(kShallowDepth, plan.lanes);
  plan.condition = nest.extentOf(nest.depth).isBelow(e, kShallowDepth + 1) &
                   (nest.extentOf(plan.axes[kColumn]).emit(e) >=
                    kLongRowVectors * plan.lanes);
  return plan;
}

SmallVector<Plan, 0> planForSmallSizes(Emitter &e, const Nest &nest,
                                       const Target &target,
                                       ArrayRef<Plan> usual) {
  if (countDynamicSizes(nest) < kMinDynamicSizes || nest.parallel.empty() ||
      nest.isStep() || llvm::any_of(nest.inputs, [](const Access &read) {
        return !read.indirect.empty();
      }))
    return {};
  SmallVector<Plan, 0> plans{gathered(e, nest, target, usual)};
  const Plan *skinny = llvm::find_if(usual, [&](const Plan &plan) {
    Walk walk(nest, nest.outputs[0], plan.axes[kColumn]);
    return plan.method == Method::Direct && plan.maxRows != 0 &&
           walk.isLinear() && walk.stride() == 1;
  });
  if (skinny != usual.end() && nest.depth.size() == 1 &&
      !nest.extentOf(nest.depth).constant())
    plans.push_back(shallow(e, nest, target, *skinny));
  return plans;
}

} // namespace mlir::loom
