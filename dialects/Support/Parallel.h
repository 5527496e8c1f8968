// Building parallel loops, and estimating what work costs.
#ifndef EINLOOM_DIALECTS_SUPPORT_PARALLEL_H
#define EINLOOM_DIALECTS_SUPPORT_PARALLEL_H

#include "dialects/Support/Emitter.h"

namespace mlir::loom {

/// What one core streams from or to the last cache.
inline constexpr int64_t kBytesPerCycle = 12;

/// Less work than this does not repay waking a thread.
inline constexpr int64_t kMinTaskCycles = 25'000;

/// A loom.parallel that runs `step` for each number below `count`, with a
/// pointer to its scratch.
Operation *createParallel(Emitter &e, Expr count, Expr cost, Expr scratchBytes,
                          function_ref<void(Expr, Value)> step);

/// The same, but a short loop within another becomes any number of plain ops.
void parallelFor(Emitter &e, Expr count, Expr cost, Expr scratchBytes,
                 function_ref<void(Expr, Value)> step);

/// Cuts [0, count) into ranges of about equal cost, several for each thread.
class BalancedCut {
public:
  /// `costBefore` gives the cycles of all steps in front of one. Parts are
  /// shorter if that `isRough`.
  BalancedCut(Expr count, Expr cost, std::function<Expr(Expr)> costBefore,
              Expr isRough = {});

  /// Where a part begins. That after the last begins at the count.
  Expr start(Expr part) const;

  Expr cost, parts;

private:
  Expr count;
  std::function<Expr(Expr)> costBefore;
};

/// Bisects [begin, end) for the first place at which `isBefore` fails.
Expr partitionPoint(Expr begin, Expr end, function_ref<Expr(Expr)> isBefore);

/// The digits of `number` in the mixed radix `extents`, the slowest first.
SmallVector<Expr> delinearize(Expr number, ArrayRef<Expr> extents);

/// The cycles that one run of `block` takes, if its loops have static bounds.
std::optional<int64_t> staticCost(Block &block);

} // namespace mlir::loom

#endif
