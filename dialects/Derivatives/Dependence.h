// Which values depend on which.
#ifndef EINLOOM_DIALECTS_DERIVATIVES_DEPENDENCE_H
#define EINLOOM_DIALECTS_DERIVATIVES_DEPENDENCE_H

#include "dialects/Support/Emitter.h"

namespace mlir::loom::derivatives {

/// `seeds` and every value that their elements can reach, through bodies and
/// around loops. A size or a pattern is no element.
SetVector<Value> dependents(ValueRange seeds);

/// Those of them that can have a derivative by the seeds.
SetVector<Value> smoothDependents(ValueRange seeds);

/// The operands of `op`, and what its regions use from outside.
SetVector<Value> inputsOf(Operation *op);

/// `outermost`, and the loops that are all that the one before them does.
SmallVector<scf::ForOp> perfectNest(scf::ForOp outermost);

/// How a generic gives a result: by assigning `term`, or by combining it with
/// the old element in `step`, which is a sum, a maximum or a minimum.
struct Update {
  Value term;
  Operation *step = nullptr;

  bool isSum() const;
};

/// Whether `op` gives the greater or the lesser of two floats.
bool isExtreme(Operation *op);

/// Null unless every element of the result gets such an update, in a body that
/// has no regions or arrays.
std::optional<Update> matchUpdate(linalg::GenericOp op, unsigned result);

/// Whether the loops of `op` visit each element of `operand`, and are its plain
/// subscripts.
bool isCovered(linalg::GenericOp op, OpOperand &operand);

} // namespace mlir::loom::derivatives

#endif
