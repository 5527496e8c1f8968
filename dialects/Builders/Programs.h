// Whole programs of one op, as the bytecode that `einloom-compile` reads. Each
// has one function, "main", and the same request always gives the same bytes.
#ifndef EINLOOM_DIALECTS_BUILDERS_PROGRAMS_H
#define EINLOOM_DIALECTS_BUILDERS_PROGRAMS_H

#include "dialects/Builders/ElementTypes.h"
#include "dialects/Builders/Equation.h"

namespace einloom {

struct Parameter {
  Shape shape;
  DType type;
};

/// A null `resultType` is found by promotion. An axis that is broadcast becomes
/// a static 1 in the signature.
llvm::Expected<std::string>
buildContractionProgram(mlir::MLIRContext &context, const Equation &equation,
                        llvm::ArrayRef<Parameter> parameters, DType resultType);

llvm::Expected<std::string> buildAstypeProgram(mlir::MLIRContext &context,
                                               const Parameter &parameter,
                                               DType type);

} // namespace einloom

#endif
