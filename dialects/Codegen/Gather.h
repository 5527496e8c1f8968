// Kernels without a reduction whose rows are too short for a vector.
#ifndef EINLOOM_DIALECTS_CODEGEN_GATHER_H
#define EINLOOM_DIALECTS_CODEGEN_GATHER_H

#include "dialects/Codegen/Evaluator.h"

namespace mlir::loom {

/// Emits a kernel whose plan has Method::Gather.
void emitGather(const Space &space);

} // namespace mlir::loom

#endif
