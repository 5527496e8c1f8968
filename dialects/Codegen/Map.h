// Kernels without a reduction.
#ifndef EINLOOM_DIALECTS_CODEGEN_MAP_H
#define EINLOOM_DIALECTS_CODEGEN_MAP_H

#include "dialects/Codegen/Evaluator.h"

namespace mlir::loom {

/// Emits a kernel whose plan has Method::Map.
void emitMap(const Space &space);

} // namespace mlir::loom

#endif
