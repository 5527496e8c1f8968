// The source that `einloom-compile --einsum` reads, for callers without MLIR.
#ifndef EINLOOM_DIALECTS_EMIT_EINSUMSOURCE_H
#define EINLOOM_DIALECTS_EMIT_EINSUMSOURCE_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

namespace mlir::loom {

/// A module with the one function "einsum". The lines of `source` are the
/// equation; the result's dtype, or nothing for promotion; and for each operand
/// its tensor type, a space and its dtype.
llvm::Expected<ModuleOp> readEinsum(StringRef source, MLIRContext &context);

} // namespace mlir::loom

#endif
