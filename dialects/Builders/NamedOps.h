// The bodies of linalg's named ops, which upstream adds only in each op's own
// C++ builder and parser.
#ifndef EINLOOM_DIALECTS_BUILDERS_NAMEDOPS_H
#define EINLOOM_DIALECTS_BUILDERS_NAMEDOPS_H

#include "dialects/Builders/Contractions.h"

namespace einloom {

/// Whether the op's name and attributes decide its body.
bool isNamedOp(mlir::OperationName name);

/// Gives a new named op upstream's body, and its default indexing maps.
llvm::Error buildNamedBody(mlir::Operation *op);

/// Applies a named op with Einloom's casts, signs and accumulator type. Where
/// upstream's body would differ, the op is a `linalg.generic`. An input may be
/// a scalar.
llvm::Expected<Tensor> buildNamedOp(mlir::ImplicitLocOpBuilder &b,
                                    mlir::OperationName name,
                                    llvm::ArrayRef<Tensor> inputs, Tensor init,
                                    const mlir::NamedAttrList &attributes);

} // namespace einloom

#endif
