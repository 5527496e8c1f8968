// Plans take a dynamic size to be some hundreds. Among several, one may well be
// 1 or 3, and a reduction then spends its time on partial vectors, on finding
// its tasks, or on storing. Such calls get plans of their own.
#ifndef EINLOOM_DIALECTS_CODEGEN_SMALLSIZES_H
#define EINLOOM_DIALECTS_CODEGEN_SMALLSIZES_H

#include "dialects/Codegen/Plan.h"

namespace mlir::loom {

/// `usual`, which are the plans of a reduction, behind those for small sizes.
/// There are none of those if small sizes are too unlikely to repay the code.
SmallVector<Plan, 0> withPlansForSmallSizes(Emitter &e, const Nest &nest,
                                            const Target &target,
                                            SmallVector<Plan, 0> usual);

} // namespace mlir::loom

#endif
