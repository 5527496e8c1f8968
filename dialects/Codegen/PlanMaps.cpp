// Plans a kernel without a reduction. Vectors run along the memory of its
// result.

#include "dialects/Codegen/Plan.h"

#include "dialects/Codegen/Blocks.h"
#include "dialects/Codegen/Lanes.h"
#include "dialects/Codegen/Locality.h"
#include "dialects/Support/Memory.h"

namespace mlir::loom {

namespace {

// A shorter row of strided elements is gathered sooner, and so is one of half
// the length that is contiguous.
constexpr int64_t kShortRow = 8;

// The loop over short rows, for each.
constexpr double kRowCost = 4;

class MapPlanner {
public:
  MapPlanner(const Nest &nest, const Target &target)
      : nest(nest), target(target), output(nest.outputs[0]) {
    int64_t widest = bytesOf(output.element);
    // Subscripts seldom become vectors.
    for (Value value : nest.needs(nest.results()))
      if (!value.getType().isIndex())
        widest = std::max(widest, bytesOf(value.getType()));
    lanes = static_cast<int>(target.vectorBytes / widest);
  }

  // Rows that are dynamic may turn out short, which takes a second plan.
  SmallVector<Plan, 0> choose() const {
    Plan plan = map(), gather;
    gather.method = Method::Gather;
    gather.lanes = std::min(lanes, kMaxUnrolledLanes);
    gather.axes[kRow] = gather.axes[kColumn] = ordered(nest.parallel, output);
    const Loops &columns = plan.axes[kColumn];
    if (plan.axes[kRow].empty())
      return {sized(plan)};
    if (extent(columns) < lanes && gatherCost(gather) < rowCost(plan))
      return {sized(gather)};
    bool isStrided = llvm::any_of(nest.inputs, [&](const Access &read) {
      return loadCost(nest, read, columns, lanes) > 1;
    });
    if (!plan.transposed.empty() && !nest.extentOf(plan.axes[kRow]).constant())
      plan.minRows = std::min<int64_t>(lanes, kShortRow);
    // The steps of fused rows are short already, and many.
    bool isStep =
        Value(output.memref).getParentRegion()->getParentOfType<ParallelOp>();
    if (isStep || (plan.minRows == 0 && nest.extentOf(columns).constant()))
      return {sized(plan)};
    plan.minColumns =
        nest.extentOf(columns).constant()
            ? 1
            : std::min<int64_t>(lanes, isStrided ? kShortRow : kShortRow / 2);
    return {sized(plan), sized(gather)};
  }

private:
  // The instructions for an element, with a vector for each row or across them.
  double rowCost(const Plan &plan) const {
    const Loops &columns = plan.axes[kColumn];
    double cost =
        kRowCost + static_cast<double>(nest.countOperations(nest.results()));
    for (const Access *access : nest.accessesOf(nest.results()))
      cost += std::min(loadCost(nest, *access, columns, lanes),
                       2 * extent(columns)) +
              1;
    return cost / extent(columns);
  }

  double gatherCost(const Plan &plan) const {
    auto cost = static_cast<double>(nest.countOperations(nest.results()));
    for (const Access *access : nest.accessesOf(nest.results()))
      cost += std::min(loadCost(nest, *access, plan.axes[kColumn], lanes),
                       2.0 * plan.lanes);
    return cost / plan.lanes;
  }

  Plan map() const {
    Plan plan;
    plan.lanes = lanes;
    Loops loops = ordered(nest.parallel, output);
    if (loops.empty())
      return plan;
    Loops &columns = plan.axes[kColumn];
    columns =
        grow(nest, {loops.back()}, loops, nest.accessesOf(nest.results()));
    plan.axes[kRow] = without(loops, setOf(columns));

    // Operands that are contiguous along some other loop make that the rows.
    for (const Access *read : nest.readsOf(nest.results())) {
      Loops along =
          grow(nest, {ordered(loops, *read).back()}, plan.axes[kRow], {read});
      if (!read->memref || !read->indirect.empty() ||
          !(read->loops & setOf(columns)) || (setOf(along) & setOf(columns)) ||
          Walk(nest, *read, along).stride() != 1 || extent(along) < lanes ||
          (!plan.transposed.empty() && along != plan.axes[kRow]))
        continue;
      plan.axes[kRow] = along;
      plan.transposed.push_back(read);
    }
    return plan;
  }

  double extent(ArrayRef<unsigned> loops) const {
    return nest.estimateOf(loops);
  }

  Plan sized(const Plan &plan) const { return withBlocks(plan, nest, target); }

  const Nest &nest;
  const Target &target;
  const Access &output;
  int lanes;
};

} // namespace

SmallVector<Plan, 0> planMap(const Nest &nest, const Target &target) {
  return MapPlanner(nest, target).choose();
}

} // namespace mlir::loom
