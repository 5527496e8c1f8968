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

/// The part of `memref` with `sizes`, whose leading dimensions begin at
/// `origin`.
Value rowsOf(Emitter &e, Value memref, ArrayRef<Expr> origin, ValueRange sizes);

/// A kernel that writes the same part of the result of `kernel` to `into`.
KernelOp cloneForRows(Emitter &e, KernelOp kernel, ArrayRef<Expr> origin,
                      ValueRange sizes, Value into, IRMapping &mapping);

} // namespace mlir::loom

#endif
