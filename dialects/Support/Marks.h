// Attributes on a tensor.extract, by which the pass that made it tells fusion
// how its subscripts fall.
#ifndef EINLOOM_DIALECTS_SUPPORT_MARKS_H
#define EINLOOM_DIALECTS_SUPPORT_MARKS_H

#include "llvm/ADT/StringRef.h"

namespace mlir::loom::mark {

/// Few elements are read, so the whole array should never be computed.
inline constexpr llvm::StringLiteral kSampled = "loom.sampled";

/// Each element is read many times, so it should be computed once.
inline constexpr llvm::StringLiteral kGathered = "loom.gathered";

} // namespace mlir::loom::mark

#endif
