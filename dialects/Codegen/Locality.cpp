#include "dialects/Codegen/Locality.h"

namespace mlir::loom {

Loops without(ArrayRef<unsigned> loops, LoopSet taken) {
  return llvm::filter_to_vector(
      loops, [&](unsigned loop) { return !(taken & setOf(loop)); });
}

Loops ordered(Loops loops, const Access &access) {
  auto distance = [&](unsigned loop) {
    return access.strides[loop] == 0 ? HUGE_VAL
                                     : access.strides[loop].estimate();
  };
  llvm::sort(loops, [&](unsigned a, unsigned b) {
    return std::pair(-distance(a), a) < std::pair(-distance(b), b);
  });
  return loops;
}

Loops grow(const Nest &nest, Loops axis, ArrayRef<unsigned> candidates,
           ArrayRef<const Access *> accesses) {
  for (unsigned loop : without(candidates, setOf(axis)))
    if (!commonRun(nest, accesses, {loop, axis.front()})) {
      axis.insert(axis.begin(), loop);
      return grow(nest, axis, candidates, accesses);
    }
  return axis;
}

double loadCost(const Nest &nest, const Access &access, ArrayRef<unsigned> axis,
                int lanes) {
  if (int64_t run = nest.stretchOf(access, axis);
      run > 0 && (run % lanes == 0 || lanes % run == 0))
    return 1;
  Walk walk(nest, access, axis);
  bool gathers = llvm::any_of(access.indirect, [&](const auto &subscript) {
    return nest.loopsOf(subscript.first) & setOf(axis);
  });
  double cost = 2.0 * lanes;
  if (!gathers && llvm::is_contained({0, 1}, walk.stride()))
    cost = 1;
  else if (!gathers && llvm::is_contained({-1, 2}, walk.stride()))
    cost = 3;
  if (walk.isLinear())
    return cost;
  // A vector in which a run ends is gathered, through a table.
  double broken = std::min(lanes / std::max(walk.run().estimate(), 1.0), 1.0);
  return (1 - broken) * (cost + 1) + broken * 2 * lanes;
}

Axis packsAlong(const Plan &plan, const Nest &nest, ValueRange side, Axis own) {
  auto cost = [&](Axis axis) {
    double total = 0;
    for (const Access *read : nest.readsOf(side))
      total += loadCost(nest, *read, plan.axes[axis], plan.lanes);
    bool transposes = (axis == kDepth) == (own == kColumn);
    return total + (transposes ? 4 : 0);
  };
  // The other methods have too few rows to fill a vector.
  return plan.method == Method::Packed && cost(own) < cost(kDepth) ? own
                                                                   : kDepth;
}

} // namespace mlir::loom
