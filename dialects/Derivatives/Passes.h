// Differentiation and batching, from linalg on tensors to linalg on tensors.
#ifndef EINLOOM_DIALECTS_DERIVATIVES_PASSES_H
#define EINLOOM_DIALECTS_DERIVATIVES_PASSES_H

#include "dialects/Loom/Loom.h"
#include "dialects/Support/Emitter.h"

namespace mlir::loom::derivatives {

#define GEN_PASS_DECL
#include "dialects/Derivatives/Passes.h.inc"

void registerPasses();

// On an argument: the position of the one that it is the tangent of.
inline constexpr StringLiteral kTangentOf = "loom.tangent_of";

// On the module: where the arguments that are left once were, and the ways to
// split the program.
inline constexpr StringLiteral kInputs = "loom.inputs";
inline constexpr StringLiteral kShardings = "loom.shardings";

} // namespace mlir::loom::derivatives

#endif
