// The way into differentiation and batching from outside the compiler.
#ifndef EINLOOM_DIALECTS_DERIVATIVES_TRANSFORM_H
#define EINLOOM_DIALECTS_DERIVATIVES_TRANSFORM_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::loom {

/// Runs the passes that `step` spells, as in a pass pipeline, on the one public
/// function of `module`. Writes a line of JSON that describes the outcome, and
/// then its bytecode.
LogicalResult transform(ModuleOp module, StringRef step, raw_ostream &out);

} // namespace mlir::loom

#endif
