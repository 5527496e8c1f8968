// The outer loops of every kernel: tasks, blocks of the depth, strips of rows.
#ifndef EINLOOM_DIALECTS_CODEGEN_DRIVER_H
#define EINLOOM_DIALECTS_CODEGEN_DRIVER_H

#include "dialects/Codegen/Evaluator.h"

namespace mlir::loom {

/// Emits all of a kernel that has at least one result element.
void emitKernel(const Space &space);

} // namespace mlir::loom

#endif
