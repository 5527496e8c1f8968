// Upstream's CSE, in time that is linear in the length of the program.
#ifndef EINLOOM_DIALECTS_SUPPORT_COMMONOPS_H
#define EINLOOM_DIALECTS_SUPPORT_COMMONOPS_H

#include "mlir/IR/Operation.h"

namespace mlir::loom {

/// Returns whether anything under `root` has changed.
bool mergeCommonOps(Operation *root);

} // namespace mlir::loom

#endif
