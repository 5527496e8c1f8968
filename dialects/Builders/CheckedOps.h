// Creates and verifies ops from parts that nobody has checked.
//
// Upstream's type inference and verifier assume some things that its parser
// guarantees, and crash without them. These functions run in the user's
// process, so they establish those things first.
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

/// Verifies `op` and what it holds, whatever state they are in.
llvm::Error verifyOp(mlir::Operation *op);

} // namespace einloom

#endif
