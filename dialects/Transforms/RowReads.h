// What a kernel on memrefs reads, seen from its leading loops. Those are the
// ones that row fusion would cut into steps.
#ifndef EINLOOM_DIALECTS_TRANSFORMS_ROWREADS_H
#define EINLOOM_DIALECTS_TRANSFORMS_ROWREADS_H

#include "dialects/Loom/Loom.h"

namespace mlir::loom {

/// The product of `sizes`, with a typical value for each that is dynamic.
double estimate(ValueRange sizes);

inline auto readsOf(KernelOp kernel) {
  return kernel.getBody()->getOps<memref::LoadOp>();
}

/// How many leading subscripts of `read` are the kernel's own indices.
size_t alignedRank(memref::LoadOp read, KernelOp kernel, KernelOp writer);

/// The bytes of the largest matrix that all rows of `kernel` are multiplied by.
double sharedBytes(KernelOp kernel, size_t rank);

/// Whether the last of `rank` loops runs along a matrix that an earlier one
/// reuses, as the channels of a convolution do. A step would lose that reuse.
bool cutsColumns(KernelOp kernel, size_t rank);

/// Whether one of the first `rank` loops runs along the memory of an array that
/// other loops cross, as in a sum over axis 0. A step would read parts of
/// lines.
bool cutsLines(KernelOp kernel, size_t rank);

} // namespace mlir::loom

#endif
