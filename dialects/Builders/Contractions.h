// The type-polymorphic ops that every front end shares, built as linalg on
// tensors. A builder that fails has built nothing.
#ifndef EINLOOM_DIALECTS_BUILDERS_CONTRACTIONS_H
#define EINLOOM_DIALECTS_BUILDERS_CONTRACTIONS_H

#include "dialects/Builders/ElementTypes.h"
#include "dialects/Builders/Equation.h"

#include "mlir/IR/Builders.h"

namespace einloom {

/// A ranked tensor, and how to read its elements.
struct Tensor {
  mlir::Value value;
  DType type;
};

/// Loads the dialects whose ops the builders make.
void loadBuilderDialects(mlir::MLIRContext &context);

/// Builds `equation`, which was made for the shapes of `operands`. A null
/// `resultType` is found by promotion. The result is dense unless `encoding`
/// says otherwise.
llvm::Expected<Tensor> buildContraction(mlir::ImplicitLocOpBuilder &b,
                                        const Equation &equation,
                                        llvm::ArrayRef<Tensor> operands,
                                        DType resultType,
                                        mlir::Attribute encoding = {});

/// A sparse operand keeps its format.
llvm::Expected<Tensor> buildAstype(mlir::ImplicitLocOpBuilder &b,
                                   Tensor operand, DType type);

} // namespace einloom

#endif
