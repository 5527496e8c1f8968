#include "dialects/Codegen/SmallSizes.h"

#include "dialects/Codegen/Blocks.h"
#include "dialects/Codegen/Cycles.h"

namespace mlir::loom {

// A model has two, its batch and its sequence, and static sizes inside them.
static constexpr size_t kMinDynamicSizes = 3;

// Up to this depth, long rows are best stored one at a time.
static constexpr int64_t kShallowDepth = 4;

static size_t countDynamicSizes(const Nest &nest) {
  SmallVector<Size> sizes;
  for (const Size &extent : nest.extents)
    if (!extent.constant() && !llvm::is_contained(sizes, extent))
      sizes.push_back(extent);
  return sizes.size();
}

static Plan gathered(const Nest &nest, const Target &target,
                     const Plan &general) {
  Plan plan = planGather(nest, general.lanes);
  plan.axes[kDepth] = general.axes[kDepth];
  return withBlocks(plan, nest, target);
}

// The axes of `skinny` for any number of rows, with the tile of an outer
// product.
static Plan shallow(const Nest &nest, const Target &target,
                    const Plan &skinny) {
  Plan plan{.method = Method::Direct,
            .axes = skinny.axes,
            .lanes = skinny.lanes,
            .lhs = skinny.lhs,
            .isShallow = true};
  Nest flat = nest;
  flat.extents[nest.depth[0]] = 1;
  plan = withBlocks(plan, flat, target);
  plan.depthBlock = std::max<int64_t>(kShallowDepth, plan.lanes);
  return plan;
}

// Lets each plan run if none after it is quicker.
static void chooseByCycles(Emitter &e, const Nest &nest,
                           MutableArrayRef<Plan> plans) {
  Expr least = predictCycles(e, nest, plans.back());
  for (Plan &plan : llvm::reverse(plans.drop_back())) {
    Expr cycles = predictCycles(e, nest, plan);
    plan.condition = cycles < least;
    least = select(plan.condition, cycles, least);
  }
}

SmallVector<Plan, 0> withPlansForSmallSizes(Emitter &e, const Nest &nest,
                                            const Target &target,
                                            SmallVector<Plan, 0> usual) {
  if (countDynamicSizes(nest) < kMinDynamicSizes || nest.parallel.empty() ||
      nest.isStep() || llvm::any_of(nest.inputs, [](const Access &read) {
        return !read.indirect.empty();
      }))
    return usual;
  SmallVector<Plan, 0> plans{gathered(nest, target, usual.back())};
  const Plan *skinny = llvm::find_if(usual, [&](const Plan &plan) {
    Walk walk(nest, nest.outputs[0], plan.axes[kColumn]);
    return plan.method == Method::Direct && plan.maxRows != 0 &&
           walk.isLinear() && walk.stride() == 1;
  });
  if (skinny != usual.end() && nest.depth.size() == 1 &&
      !nest.extentOf(nest.depth).constant())
    plans.push_back(shallow(nest, target, *skinny));
  plans.append(usual);
  chooseByCycles(e, nest, plans);
  return plans;
}

} // namespace mlir::loom
