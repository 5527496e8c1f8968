// Plans take a dynamic size to be some hundreds. Among several, one may well be
// 1 or 3, and a reduction then spends its time on partial vectors and on
// finding its tasks. Such calls are better served by Method::Gather.
#ifndef EINLOOM_DIALECTS_CODEGEN_SMALLSIZES_H
#define EINLOOM_DIALECTS_CODEGEN_SMALLSIZES_H

#include "dialects/Codegen/Plan.h"

namespace mlir::loom {

/// Whether a call is too small along the axes of `plans`, which are those of a
/// reduction. Null if that is too unlikely to repay the code.
Expr turnsOutSmall(Emitter &e, const Nest &nest, ArrayRef<Plan> plans);

} // namespace mlir::loom

#endif
