// What a framework must know of a program before it runs it.
#ifndef EINLOOM_DIALECTS_DERIVATIVES_DESCRIPTION_H
#define EINLOOM_DIALECTS_DERIVATIVES_DESCRIPTION_H

#include "dialects/Support/Upstream.h"

#include "llvm/Support/JSON.h"

namespace mlir::loom::derivatives {

/// The function's name, digest, arguments and results, and what the passes have
/// noted on the module, which is taken off it.
///
/// A dynamic size of a result is a line of "sizes", which is a little program:
/// a line is an int, ["size", argument, axis], [op, line, line], or null if it
/// is unknown. The axis after a sparse argument's last counts its entries.
FailureOr<llvm::json::Object> describe(func::FuncOp function);

} // namespace mlir::loom::derivatives

#endif
