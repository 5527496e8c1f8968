// Casts and arithmetic on scalars, with the meaning that docs/numbers.md gives
// them. These make the bodies of linalg ops.
#ifndef EINLOOM_DIALECTS_BUILDERS_SCALARS_H
#define EINLOOM_DIALECTS_BUILDERS_SCALARS_H

#include "dialects/Builders/ElementTypes.h"

#include "mlir/IR/Builders.h"

namespace einloom {

/// Refuses the casts that would drop an imaginary part. `what` opens the
/// message.
llvm::Error checkCast(DType from, DType to, const llvm::Twine &what);

/// Builds a cast that `checkCast` allows.
mlir::Value buildCast(mlir::ImplicitLocOpBuilder &b, mlir::Value value,
                      DType from, DType to);

/// Whether the `cast_signed` or `cast_unsigned` of linalg's named ops is the
/// same as `buildCast`.
bool isNamedOpCast(DType from, DType to, bool isSigned);

mlir::Value buildZero(mlir::ImplicitLocOpBuilder &b, DType type);

/// For `bool`, the sum is "or" and the product is "and".
mlir::Value buildAdd(mlir::ImplicitLocOpBuilder &b, mlir::Value lhs,
                     mlir::Value rhs);
mlir::Value buildMultiply(mlir::ImplicitLocOpBuilder &b, mlir::Value lhs,
                          mlir::Value rhs);

} // namespace einloom

#endif
