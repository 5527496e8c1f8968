// Einloom's element types as MLIR types, and the rules that choose among them.
//
// MLIR's integers have no sign, so a builder takes each value together with the
// entry of the table that says how to read it.
#ifndef EINLOOM_DIALECTS_BUILDERS_ELEMENTTYPES_H
#define EINLOOM_DIALECTS_BUILDERS_ELEMENTTYPES_H

#include "runtime/abi/element_types.h"

#include "mlir/IR/Types.h"
#include "llvm/Support/Error.h"

namespace einloom {

/// An entry of `abi::kElementTypes`. Equal types are equal pointers.
using DType = const abi::ElementType *;

llvm::Expected<DType> parseDType(llvm::StringRef name);

mlir::Type toMLIRType(mlir::MLIRContext *context, DType type);

/// The type that `type` stands for, or null. Signless integers count as signed,
/// and `index` as `int64`.
DType toDType(mlir::Type type);

/// NumPy's promotion, except that an integer with a float gives that float, and
/// two floats of one width give the next wider. The order does not matter.
DType promote(llvm::ArrayRef<DType> types);

/// The type in which sums are made for a result of type `result`.
DType getAccumulatorType(DType result);

} // namespace einloom

#endif
