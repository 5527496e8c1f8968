// Moves what can end a call with an error in front of other work. The runtime
// lets a function write into the caller's memory only once nothing can fail.
#ifndef EINLOOM_DIALECTS_SUPPORT_FAILURES_H
#define EINLOOM_DIALECTS_SUPPORT_FAILURES_H

#include "dialects/Support/Emitter.h"

namespace mlir::loom {

/// Whether `op` itself can end the call with an error.
bool canFail(Operation *op);

/// Gives the checks of `loop` a loop of their own in front of it, as far as
/// they depend on no array that it computes.
void splitChecks(scf::ForOp loop);

/// Puts the ops of `block` that hold a check first, with all that they depend
/// on. If that would include one of `writes`, moves nothing.
void failFirst(Block &block, ArrayRef<Operation *> writes);

} // namespace mlir::loom

#endif
