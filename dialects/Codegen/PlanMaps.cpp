// Plans a kernel without a reduction. Vectors are stored along the memory of
// its result.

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

// A row this long is stored in whole lines, but for its ends.
constexpr double kLongRow = 48;

// The loop over short rows, for each.
constexpr double kRowCost = 4;

// Fewer elements do not repay finding a block and transposing it.
constexpr int64_t kMinTransposedBlock = 512;

// A smaller square is no faster than gathering its elements.
constexpr int kMinSquare = 4;

// A longer body loses more by narrow vectors than it gains by the square.
constexpr int64_t kMaxNarrowOperations = 8;

class MapPlanner {
public:
  MapPlanner(Emitter &e, const Nest &nest, const Target &target)
      : e(e), nest(nest), target(target), output(nest.outputs[0]) {
    int64_t widest = bytesOf(output.element);
    // Subscripts seldom become vectors.
    for (Value value : nest.needs(nest.results()))
      if (!value.getType().isIndex())
        widest = std::max(widest, bytesOf(value.getType()));
    lanes = static_cast<int>(target.vectorBytes / widest);
  }

  // Axes that are dynamic may turn out short, which takes a second plan.
  SmallVector<Plan, 0> choose() const {
    Plan plan = map(), gather = planGather(nest, lanes);
    if (plan.axes[kRow].empty())
      return {sized(plan)};
    std::optional<Plan> turned = alongOperands(lanes);
    // Short rows of the operands still fill a smaller square.
    if (plan.transposed.empty() &&
        nest.countOperations(nest.results()) <= kMaxNarrowOperations)
      for (int side = lanes / 2; !turned && side >= kMinSquare; side /= 2)
        turned = alongOperands(side);
    if (turned)
      plan = *turned;
    else if (extent(plan.axes[kColumn]) < lanes &&
             gatherCost(gather) < rowCost(plan))
      return {sized(gather)};
    if (!nest.isStep())
      plan.condition = hasLongAxes(plan);
    return {sized(plan), sized(gather)};
  }

private:
  // Static axes have been weighed already.
  Expr hasLongAxes(const Plan &plan) const {
    auto atLeast = [&](const Size &size, int64_t least) {
      return size.constant() ? e.boolean(true) : size.isBelow(e, least) ^ -1;
    };
    Size rows = nest.extentOf(plan.axes[kRow]),
         columns = nest.extentOf(plan.axes[kColumn]);
    bool isStrided = llvm::any_of(nest.inputs, [&](const Access &read) {
      return loadCost(nest, read, plan.axes[kColumn], lanes) > 1;
    });
    int64_t strided = std::min<int64_t>(lanes, kShortRow);
    Expr isLong = atLeast(
        columns, isStrided ? strided : std::min<int64_t>(lanes, kShortRow / 2));
    if (plan.transposed.empty())
      return isLong;
    return isLong & atLeast(rows, strided) &
           atLeast(rows * columns, kMinTransposedBlock);
  }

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
      plan.transposed.push_back(read->value);
    }
    return plan;
  }

  // If all operands are contiguous or constant along loops that the result is
  // not contiguous along, only the result needs transposing.
  std::optional<Plan> alongOperands(int side) const {
    SmallVector<const Access *> reads = nest.readsOf(nest.results());
    Loops loops = ordered(nest.parallel, output);
    if (nest.outputs.size() > 1 || !nest.hints.empty() ||
        output.strides[loops.back()] != 1)
      return std::nullopt;
    for (const Access *lead : reads) {
      if (!lead->memref || loadCost(nest, *lead, loops.back(), lanes) == 1)
        continue;
      unsigned along = ordered(loops, *lead).back();
      if (along == loops.back())
        continue;
      // Loops that could go either way first make the columns long enough.
      Loops others = loops;
      for (double columns = 1; columns < kLongRow && others.back() != along;)
        columns *= extent(others.pop_back_val());
      Loops rows = grow(nest, {along}, others, reads);
      if (extent(rows) < side)
        rows = grow(nest, rows, ArrayRef(loops).drop_back(), reads);
      if (extent(rows) < side || llvm::any_of(reads, [&](const Access *read) {
            return !read->indirect.empty() ||
                   loadCost(nest, *read, rows, side) > 1;
          }))
        continue;
      Plan plan;
      plan.lanes = side;
      plan.axes[kRow] = rows;
      plan.axes[kColumn] =
          grow(nest, {loops.back()}, without(loops, setOf(rows)), {&output});
      plan.transposed = nest.results();
      return plan;
    }
    return std::nullopt;
  }

  double extent(ArrayRef<unsigned> loops) const {
    return nest.estimateOf(loops);
  }

  Plan sized(const Plan &plan) const { return withBlocks(plan, nest, target); }

  Emitter &e;
  const Nest &nest;
  const Target &target;
  const Access &output;
  int lanes;
};

} // namespace

Plan planGather(const Nest &nest, int lanes) {
  Plan plan;
  plan.method = Method::Gather;
  plan.lanes = std::min(lanes, kMaxUnrolledLanes);
  plan.axes[kRow] = plan.axes[kColumn] =
      ordered(nest.parallel, nest.outputs[0]);
  return plan;
}

SmallVector<Plan, 0> planMap(Emitter &e, const Nest &nest,
                             const Target &target) {
  return MapPlanner(e, nest, target).choose();
}

} // namespace mlir::loom
