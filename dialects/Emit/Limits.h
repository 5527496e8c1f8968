// Refuses at once what would overflow the stack, or take memory and time
// without bound. docs/guarantees.md states these limits.
#ifndef EINLOOM_DIALECTS_EMIT_LIMITS_H
#define EINLOOM_DIALECTS_EMIT_LIMITS_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::loom {

/// For the main file, before the parser recurses into it.
LogicalResult checkBrackets(llvm::SourceMgr &sources, MLIRContext &context);

/// For the length and the signature of each function.
LogicalResult checkSize(ModuleOp module);

} // namespace mlir::loom

#endif
