// Kernels whose terms are restricted by loom.within.
#ifndef EINLOOM_DIALECTS_SUPPORT_RAGGED_H
#define EINLOOM_DIALECTS_SUPPORT_RAGGED_H

#include "dialects/Loom/Loom.h"

namespace mlir::loom {

inline bool isRagged(KernelOp kernel) {
  return !kernel.getBody()->getOps<WithinOp>().empty();
}

/// Whether its terms decide which element they go to. Such a kernel is nothing
/// but its reductions, which it keeps in its result.
inline bool scatters(KernelOp kernel) {
  return llvm::any_of(kernel.getBody()->getOps<WithinOp>(),
                      [](WithinOp within) { return !within.getEnd(); });
}

} // namespace mlir::loom

#endif
