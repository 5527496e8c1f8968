// Plans take a dynamic size to be some hundreds. Among several, one may well be
// 1 or 3, and a reduction then spends its time on partial vectors, on finding
// its tasks, or on storing. Such calls get plans of their own.
#ifndef EINLOOM_DIALECTS_CODEGEN_SMALLSIZES_H
#define EINLOOM_DIALECTS_CODEGEN_SMALLSIZES_H

#include "dialects/Codegen/Plan.h"

namespace mlir::loom {

/// Plans to try before `usual`, which are those of a reduction. None if small
/// sizes are too unlikely to repay the code.
SmallVector<Plan, 0> planForSmallSizes(Emitter &e, const Nest &nest,
                                       const Target &target,
                                       ArrayRef<Plan> usual);

} // namespace mlir::loom

#endif
