// Scalar functions that upstream gets wrong at some points.
#ifndef EINLOOM_DIALECTS_TRANSFORMS_MENDMATH_H
#define EINLOOM_DIALECTS_TRANSFORMS_MENDMATH_H

#include "mlir/IR/Operation.h"

namespace mlir::loom {

/// Rewrites those under `root`. It must run before anything folds them, and
/// leaves alone what it has rewritten.
void mendMath(Operation *root);

} // namespace mlir::loom

#endif
