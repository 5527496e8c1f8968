// Assigns loops to axes, and picks the method that an estimate of its cost
// favours. Costs are per vector of work, in units of one multiply-add.

#include "dialects/Codegen/Plan.h"

#include "dialects/Codegen/Blocks.h"
#include "dialects/Codegen/Locality.h"
#include "dialects/Codegen/Prepacking.h"
#include "dialects/Codegen/SmallSizes.h"
#include "dialects/Support/Memory.h"

namespace mlir::loom {
namespace {

// Up to this many rows, reading the other operand in place beats packing it.
constexpr int64_t kSkinnyRows = 12;

// The rows assumed when there are few but their number is dynamic.
constexpr double kTypicalSkinnyRows = 4;

// Each result of an inner product costs about as much as this many packed
// steps.
constexpr int64_t kDepthPerInnerRow = 8;

// A load and a store for each vector packed, and three shuffles to transpose.
constexpr double kPackCost = 3, kTransposeCost = 8;

// The shuffles and adds that reduce one vector to a scalar, and its store.
constexpr double kHorizontalCost = 8;

// The columns of inner products that share a row: if it is packed, and if it is
// computed in each tile.
constexpr double kSharingColumns = 64, kTileColumns = 4;

using Reads = SmallVector<const Access *>;

// The share of the lanes that `extent` fills.
double utilization(double extent, int lanes) {
  return std::max(extent, 1.0) /
         (std::ceil(std::max(extent, 1.0) / lanes) * lanes);
}

class Planner {
public:
  Planner(Emitter &e, const Nest &nest, const Target &target)
      : e(e), nest(nest), target(target), output(nest.outputs[0]),
        reads(nest.readsOf(nest.terms())), dot(matchDotProduct(nest, target)),
        lanes(static_cast<int>(target.vectorBytes /
                               bytesOf(nest.terms()[0].getType()))) {}

  SmallVector<Plan, 0> choose() {
    SmallVector<Plan, 0> usual = forTypicalSizes();
    // Any other plan would keep the unpacked weights in the file too.
    if (isFreeToPack(usual.back()))
      return {usual.back()};
    return withPlansForSmallSizes(e, nest, target, usual);
  }

private:
  SmallVector<Plan, 0> forTypicalSizes() {
    auto [rows, columns] = findContraction();
    if (rows.empty())
      return {sized(inPlace({}, 1).plan)};

    Candidate general = std::min(packed(rows, columns), packed(columns, rows));
    SmallVector<Plan, 0> plans;
    for (const auto &[few, many] :
         {std::pair(rows, columns), std::pair(columns, rows)}) {
      // Only the columns that the result is contiguous along, if storing is
      // most of the work.
      if (Loops run = grow(nest, {many.back()}, many, {&output});
          run != many && output.strides[run.back()] == 1 &&
          nest.extentOf(run).constant())
        general = std::min(general, packed(few, run));
      std::optional<int64_t> count = nest.extentOf(few).constant();
      if (count > kSkinnyRows && !isSmall(few, many))
        continue;
      double height = count ? extent(few) : kTypicalSkinnyRows;
      Candidate skinny = inPlace(few, height);
      if (count) {
        general = std::min(general, skinny);
        continue;
      }
      // So few columns leave most of a packed vector empty.
      bool areColumns = few == general.plan.axes[kColumn];
      if (skinny.cost >=
          general.cost / (areColumns ? utilization(height, lanes) : 1) +
              kPackCost / height)
        continue;
      skinny.plan.maxRows = dot ? kSkinnyRows / 3 : kSkinnyRows;
      if (areColumns && skinny.plan.method == Method::Inner)
        skinny.plan.condition = nest.extentOf(nest.depth).emit(e) >=
                                nest.extentOf(few).emit(e) * kDepthPerInnerRow;
      plans.push_back(sized(skinny.plan));
    }
    plans.push_back(sized(general.plan));
    return plans;
  }

  struct Candidate {
    Plan plan;
    double cost = HUGE_VAL;
    bool operator<(const Candidate &other) const { return cost < other.cost; }
  };

  double extent(ArrayRef<unsigned> loops) const {
    return nest.estimateOf(loops);
  }

  double bytesRead(const Access &access) const {
    double bytes = nest.footprintOf(access).estimate() *
                   static_cast<double>(bytesOf(access.element));
    for (unsigned loop = 0; loop < nest.extents.size(); ++loop)
      bytes /= static_cast<double>(
          std::max<int64_t>(nest.stretchOf(access, loop), 1));
    return bytes;
  }

  // The largest operand that has none of `loops`.
  const Access &largest(LoopSet loops = 0) const {
    const Access *best = nullptr;
    for (const Access *read : reads)
      if (!(read->loops & loops) && read->memref &&
          (!best || bytesRead(*read) > bytesRead(*best)))
        best = read;
    return best ? *best : output;
  }

  Plan sized(const Plan &plan) const { return withBlocks(plan, nest, target); }

  // Whether the operand with `columns` needs no cast and stays in the first
  // cache, so that packing it would gain nothing.
  bool isSmall(ArrayRef<unsigned> rows, ArrayRef<unsigned> columns) const {
    return llvm::all_of(sideOf(nest, setOf(columns), setOf(rows)),
                        [&](Value value) { return nest.sourceOf(value); }) &&
           extent(columns) * extent(nest.depth) * target.vectorBytes / lanes <=
               static_cast<double>(target.l1Bytes) / 2;
  }

  double loadCost(const Access &access, ArrayRef<unsigned> axis) const {
    return loom::loadCost(nest, access, axis, lanes);
  }

  // Two sets of parallel loops such that no operand has loops of both.
  std::pair<Loops, Loops> findContraction() const {
    auto isShared = [&](LoopSet a, LoopSet b) {
      return llvm::any_of(reads, [&](const Access *read) {
        return (read->loops & a) && (read->loops & b);
      });
    };
    Loops used = llvm::filter_to_vector(nest.parallel, [&](unsigned loop) {
      return isShared(setOf(loop), setOf(loop));
    });
    Loops rows, columns;
    for (unsigned a : used)
      for (unsigned b : used)
        if (!isShared(setOf(a), setOf(b)) &&
            extent({a, b}) > extent(rows) * extent(columns))
          rows = {a}, columns = {b};
    if (rows.empty())
      return {};
    for (unsigned loop : without(used, setOf(rows) | setOf(columns)))
      if (!isShared(setOf(loop), setOf(columns)))
        rows.push_back(loop);
      else if (!isShared(setOf(loop), setOf(rows)))
        columns.push_back(loop);
    return {ordered(rows, output), ordered(columns, output)};
  }

  bool isFreeToPack(const Plan &plan) const {
    return packsOnceAtNoCost({e, target, nest, plan});
  }

  Candidate packed(const Loops &rows, const Loops &columns) const {
    Plan plan;
    plan.method = Method::Packed;
    plan.lanes = lanes;
    plan.lhs = sideOf(nest, setOf(rows), setOf(columns));
    plan.rhs = sideOf(nest, setOf(columns), setOf(rows));
    if (plan.lhs.size() == 1 && plan.rhs.size() == 1)
      plan.dot = isa<FloatType>(nest.terms()[0].getType())
                     ? matchFloatDot(nest, target)
                     : matchDotProduct(nest, target, /*flippable=*/plan.lhs[0]);
    if (plan.dot && !(llvm::is_contained(plan.dot->factors, plan.lhs[0]) &&
                      llvm::is_contained(plan.dot->factors, plan.rhs[0])))
      plan.dot.reset();
    const Access &lhs = largest(setOf(columns)), &rhs = largest(setOf(rows));
    plan.axes = {without(nest.parallel, setOf(rows) | setOf(columns)), rows,
                 columns, ordered(nest.depth, lhs)};

    auto packCost = [&](const Access &side, Axis inner, Axis outer) {
      return std::min(kPackCost + loadCost(side, plan.axes[inner]),
                      kTransposeCost + loadCost(side, plan.axes[outer])) -
             1;
    };
    // Where another method competes, a dot of floats waits for its loads.
    double step = plan.hasFloatDot() ? 1.0 : 1.0 / plan.group();
    double cost = step / utilization(extent(columns), lanes) +
                  (isFreeToPack(plan) ? 0 : packCost(rhs, kColumn, kDepth)) /
                      extent(rows) +
                  packCost(lhs, kDepth, kRow) / extent(columns) +
                  2 * loadCost(output, columns) / extent(nest.depth);
    return {plan, cost};
  }

  // Inner products, with the small side packed: it is strided, or has
  // arithmetic.
  Candidate withPackedRows(Plan plan, double reuse) const {
    const Access &large = largest(setOf(plan.axes[kRow]));
    Loops &columns = plan.axes[kColumn];
    const Loops &depth = plan.axes[kDepth];
    double packing = 0;
    for (const Access *read : reads)
      if (double cost = loadCost(*read, depth); read != &large && cost > 1) {
        columns = without(columns, read->loops);
        packing += cost;
      }
    // What follows from indices alone is cheaper to compute than to load.
    plan.lhs = llvm::filter_to_vector(
        sideOf(nest, setOf(depth), setOf(columns)), [&](Value value) {
          return llvm::any_of(nest.readsOf(value),
                              [](const Access *read) { return read->memref; });
        });
    auto operations = static_cast<double>(nest.countOperations(plan.lhs));
    if ((packing == 0 && operations < 2) || columns.empty() || plan.lhs.empty())
      return {};
    // A factor is packed in the form of the instruction, which serves nothing
    // else.
    auto usesLhs = [&](Value factor) {
      return nest.needs(factor).contains(plan.lhs[0]);
    };
    if (dot && (plan.lhs.size() != 1 ||
                !llvm::is_contained(dot->factors, plan.lhs[0]) ||
                llvm::all_of(dot->factors, usesLhs)))
      plan.dot.reset();
    double loads = (loadCost(large, depth) - 1) / reuse +
                   (packing + kPackCost + operations) /
                       std::min(extent(columns), kSharingColumns) -
                   operations / kTileColumns;
    return {plan, (1.0 / plan.group() + loads) /
                          utilization(extent(depth), lanes * plan.group()) +
                      kHorizontalCost * lanes / extent(depth)};
  }

  // Finding a column past a run of dynamic length would take a division, so the
  // loops outside that run are left to the batch.
  Loops withoutDivisions(const Loops &columns) const {
    if (columns.empty())
      return columns;
    Loops run = grow(nest, {columns.back()}, columns, reads);
    return nest.extentOf(run).constant() ? columns : run;
  }

  // The best plan that reads the largest operand in place. A tile reuses each
  // vector of the largest operand for `few`, which are about `height` rows.
  Candidate inPlace(const Loops &few, double height) const {
    const Access &large = largest(setOf(few));
    Loops free = ordered(without(nest.parallel, setOf(few)), large);
    Loops depth = ordered(nest.depth, large);
    double reuse = std::min<double>(height, target.tileRows);
    auto laneCost = [&](ArrayRef<unsigned> axis, int group) {
      double loads = 0;
      for (const Access *read : reads)
        if (read->loops & setOf(axis))
          loads += (loadCost(*read, axis) - 1) /
                   (read->loops & setOf(few) ? 2 : reuse);
      return (1.0 / group + loads) / utilization(extent(axis), lanes * group);
    };

    Plan plan;
    plan.method = Method::Inner;
    plan.lanes = lanes;
    plan.dot = dot;
    plan.stream = large.memref && &large != &output ? &large : nullptr;
    plan.axes = {
        Loops(), few,
        withoutDivisions(few.empty() ? free : without(free, ~large.loops)),
        depth};
    Candidate best{plan, laneCost(depth, plan.group()) +
                             kHorizontalCost * lanes / extent(depth)};
    best = std::min(best, withPackedRows(plan, reuse));

    plan.method = Method::Direct;
    plan.dot.reset();
    for (unsigned loop : free) {
      Loops columns = grow(nest, {loop}, free, reads);
      plan.axes[kColumn] = columns;
      if (few.empty()) {
        Loops others = without(free, setOf(columns));
        plan.axes[kRow].assign(others.end() - !others.empty(), others.end());
      }
      // A cast would be done for one scalar at a time.
      plan.lhs = sideOf(nest, setOf(few), setOf(columns));
      if (llvm::all_of(plan.lhs,
                       [&](Value value) { return nest.sourceOf(value); }))
        plan.lhs.clear();
      best = std::min(
          best, {plan, laneCost(columns, 1) +
                           2 * loadCost(output, columns) / extent(depth)});
    }
    return best;
  }

  Emitter &e;
  const Nest &nest;
  const Target &target;
  const Access &output;
  Reads reads;
  std::optional<DotProduct> dot;
  int lanes;
};

} // namespace

SmallVector<Plan, 0> planReduction(Emitter &e, const Nest &nest,
                                   const Target &target) {
  return Planner(e, nest, target).choose();
}

} // namespace mlir::loom
