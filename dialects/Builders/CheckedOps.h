// Handles ops that are made of parts that nobody has checked.
//
// Upstream's type inference and verifiers crash on some ordinary mistakes, such
// as a negative axis. These functions run in the user's process, so they check
// what inference assumes, and leave verifying to the compiler's process.
#ifndef EINLOOM_DIALECTS_BUILDERS_CHECKEDOPS_H
#define EINLOOM_DIALECTS_BUILDERS_CHECKEDOPS_H

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/OperationSupport.h"
#include "llvm/Support/Error.h"

namespace einloom {

/// Collects a context's errors while it lives, as `file:1:2: error: ...` lines.
class ErrorLog {
public:
  explicit ErrorLog(mlir::MLIRContext *context);
  const std::string &str() const { return text; }

private:
  std::string text;
  mlir::ScopedDiagnosticHandler handler;
};

/// Refuses an attribute that ODS does not allow under its name. An op would
/// drop it without a word.
llvm::Error checkAttributes(mlir::OperationName name, mlir::Location loc,
                            mlir::NamedAttrList attributes);

/// Fills in `state.types`, if the op knows how.
llvm::Error inferResultTypes(mlir::OperationState &state);

/// Writes bytecode for a module that is valid just if `op` is, whatever state
/// that is in. An op that is not a module is copied into one, with stand-ins
/// for the values that it takes from outside.
llvm::Error writeUnverified(mlir::Operation *op, llvm::raw_ostream &stream,
                            bool withResourceData);

} // namespace einloom

#endif
