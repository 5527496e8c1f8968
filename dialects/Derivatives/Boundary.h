// The arguments and results of the function that a pass transforms.
#ifndef EINLOOM_DIALECTS_DERIVATIVES_BOUNDARY_H
#define EINLOOM_DIALECTS_DERIVATIVES_BOUNDARY_H

#include "dialects/Support/Emitter.h"

namespace mlir::loom::derivatives {

/// The one public function. Reports an error and gives null unless there is
/// one, with a single block and with all of `arguments`.
func::FuncOp mainOf(ModuleOp module, ArrayRef<unsigned> arguments = {});

Operation *returnOf(func::FuncOp function);

/// Adds an argument at `position`, or else after the others.
Value addArgument(func::FuncOp function, Type type, DictionaryAttr attributes,
                  std::optional<unsigned> position = {});

struct Result {
  Value value;
  DictionaryAttr attributes = nullptr;
};

SmallVector<Result> resultsOf(func::FuncOp function);

/// Also brings the function's type up to date with its arguments.
void setResults(func::FuncOp function, ArrayRef<Result> results);

} // namespace mlir::loom::derivatives

#endif
