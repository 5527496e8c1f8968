// The attributes that describe a module to the runtime, from the pass that
// sets each to the writer of the module file.
#ifndef EINLOOM_DIALECTS_SUPPORT_SIGNATURE_H
#define EINLOOM_DIALECTS_SUPPORT_SIGNATURE_H

#include "dialects/Loom/Loom.h"

namespace mlir::loom::attr {

// On an argument or result of a public function.
inline constexpr llvm::StringLiteral kDType = "loom.dtype";
inline constexpr llvm::StringLiteral kStrides = "loom.strides";

// On an entry: the function's name; a dictionary for each argument and result,
// with kType, kDType, kStrides, kUpdates, kFormat (the words of a LoomFormat)
// and kPattern; and what a call is like.
inline constexpr llvm::StringLiteral kEntry = "loom.entry";
inline constexpr llvm::StringLiteral kArguments = "loom.arguments";
inline constexpr llvm::StringLiteral kResults = "loom.results";
inline constexpr llvm::StringLiteral kType = "loom.type";
inline constexpr llvm::StringLiteral kUpdates = "loom.updates";
inline constexpr llvm::StringLiteral kFormat = "loom.format";
inline constexpr llvm::StringLiteral kPattern = "loom.pattern";
inline constexpr llvm::StringLiteral kCost = "loom.cost";
inline constexpr llvm::StringLiteral kFailsLate = "loom.fails_late";

// On the function that gives the sizes of an entry's results: that kEntry.
inline constexpr llvm::StringLiteral kShapesOf = "loom.shapes_of";

// On the module: its constants with their byte offsets, and the size of those
// that the function named kPrepare computes from them.
inline constexpr llvm::StringLiteral kConstants = "loom.constants";
inline constexpr llvm::StringLiteral kOffsets = "loom.offsets";
inline constexpr llvm::StringLiteral kPreparedBytes = "loom.prepared_bytes";
inline constexpr llvm::StringLiteral kPrepare = "loom.prepare";

} // namespace mlir::loom::attr

namespace mlir::loom {

/// Sets a field in the dictionary of the result that `op` publishes.
void describeResult(PublishOp op, StringRef field, Attribute value);

} // namespace mlir::loom

#endif
