// Cutting a kernel on memrefs into the steps of a parallel loop.
#ifndef EINLOOM_DIALECTS_TRANSFORMS_STEPS_H
#define EINLOOM_DIALECTS_TRANSFORMS_STEPS_H

#include "dialects/Loom/Loom.h"
#include "dialects/Support/Emitter.h"

namespace mlir::loom {

/// What `memref` is a view of.
Value rootOf(Value memref);

/// Whether earlier kernels can move down past `op`. It must not touch memory,
/// or give a name to memory that rootOf() cannot see through.
bool canBePassed(Operation &op);

/// A kernel that writes to `into` the part of the result of `kernel` that has
/// `sizes` and begins at `origin`.
KernelOp cloneForRows(Emitter &e, KernelOp kernel, ArrayRef<Expr> origin,
                      ValueRange sizes, Value into, IRMapping &mapping);

} // namespace mlir::loom

#endif
