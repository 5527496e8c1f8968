// Building parallel loops, and estimating what work costs.
#ifndef EINLOOM_DIALECTS_SUPPORT_PARALLEL_H
#define EINLOOM_DIALECTS_SUPPORT_PARALLEL_H

#include "dialects/Support/Emitter.h"

namespace mlir::loom {

/// A loom.parallel that runs `step` for each number below `count`, with a
/// pointer to its scratch.
void parallelFor(Emitter &e, Expr count, Expr cost, Expr scratchBytes,
                 function_ref<void(Expr, Value)> step);

/// The digits of `number` in the mixed radix `extents`, the slowest first.
SmallVector<Expr> delinearize(Expr number, ArrayRef<Expr> extents);

/// The cycles that one run of `block` takes, if its loops have static bounds.
std::optional<int64_t> staticCost(Block &block);

} // namespace mlir::loom

#endif
