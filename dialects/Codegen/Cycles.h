// How long a plan of a reduction takes with the sizes and strides of one call.
// Generated code computes that for each plan, and runs the quickest.
#ifndef EINLOOM_DIALECTS_CODEGEN_CYCLES_H
#define EINLOOM_DIALECTS_CODEGEN_CYCLES_H

#include "dialects/Codegen/Plan.h"

namespace mlir::loom {

/// An f64 that is within a factor of about two, for operands in a cache. It is
/// infinite for a call with more rows than the plan takes.
Expr predictCycles(Emitter &e, const Nest &nest, const Plan &plan);

} // namespace mlir::loom

#endif
