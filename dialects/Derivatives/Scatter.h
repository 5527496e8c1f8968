// Adds terms to an array at subscripts that are not distinct loops.
#ifndef EINLOOM_DIALECTS_DERIVATIVES_SCATTER_H
#define EINLOOM_DIALECTS_DERIVATIVES_SCATTER_H

#include "dialects/Derivatives/GenericBuilder.h"

namespace mlir::loom::derivatives {

/// Builds the term for one point, in a copy of an op's loops.
using Contribution = function_ref<Value(GenericBuilder &)>;

/// `target` plus each point's term, where that point's `read` is.
Value scatter(Emitter &e, linalg::GenericOp op, tensor::ExtractOp read,
              Value target, Contribution contribution);

/// The sums of the terms, on the pattern of a sparse `operand` whose subscripts
/// are constants or loops that may repeat. Null for any others.
Value scatterOnDiagonal(Emitter &e, linalg::GenericOp op, OpOperand &operand,
                        Contribution contribution);

} // namespace mlir::loom::derivatives

#endif
