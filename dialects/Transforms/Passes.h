// The passes from linalg on tensors to LLVM's dialect.
#ifndef EINLOOM_DIALECTS_TRANSFORMS_PASSES_H
#define EINLOOM_DIALECTS_TRANSFORMS_PASSES_H

#include "dialects/Loom/Loom.h"
#include "dialects/Support/Emitter.h"

namespace mlir::loom {

#define GEN_PASS_DECL
#include "dialects/Transforms/Passes.h.inc"

void registerBufferizationModels(DialectRegistry &registry);

} // namespace mlir::loom

#endif
