// The derivatives of ops on scalars, and the transposes of the linear ones.
#ifndef EINLOOM_DIALECTS_DERIVATIVES_SCALARRULES_H
#define EINLOOM_DIALECTS_DERIVATIVES_SCALARRULES_H

#include "dialects/Derivatives/Number.h"

namespace mlir::loom::derivatives {

/// Gives the tangent of a value, or null if it has none.
using Tangents = function_ref<Value(Value)>;

/// The tangent of `result`, which is null if it is zero. It is built only from
/// ops that transposeScalar() knows. Fails silently if there is no rule.
FailureOr<Value> linearizeScalar(Emitter &e, OpResult result,
                                 Tangents tangents);

/// What the `cotangent` of a linear op gives to that of `operand`. The op's
/// other operands are found through `primals`.
FailureOr<Value> transposeScalar(Emitter &e, OpOperand &operand,
                                 Value cotangent, const IRMapping &primals);

/// Reports that `op` has no derivative.
LogicalResult refuse(Operation *op, const Twine &reason = "");

} // namespace mlir::loom::derivatives

#endif
