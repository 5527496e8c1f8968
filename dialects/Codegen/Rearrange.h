// Dynamic strides hide which loops lie next to each other in memory. A loop is
// only an extent and a stride for each access, so generated code can exchange
// and join loops by choosing those numbers, and one kernel follows any layout.
#ifndef EINLOOM_DIALECTS_CODEGEN_REARRANGE_H
#define EINLOOM_DIALECTS_CODEGEN_REARRANGE_H

#include "dialects/Codegen/Nest.h"

namespace mlir::loom {

/// Puts `loops` in the order of the memory of the call's largest array. They
/// must be all of an axis, since what depends on one may now depend on any.
void sortLoops(Emitter &e, Nest &nest, ArrayRef<unsigned> loops);

/// Puts the `counts` and `steps` of `loops` in the order of the memory of the
/// largest of `accesses`.
void sortSteps(Emitter &e, const Nest &nest, ArrayRef<const Access *> accesses,
               ArrayRef<unsigned> loops, MutableArrayRef<Size> counts,
               MutableArrayRef<Size> steps);

/// Lets another loop be the last of a reduction's results if that turns out
/// short, and the operands are no more contiguous along it.
void lengthenColumns(Emitter &e, Nest &nest);

/// Lets the innermost depth take over those that continue it in all operands,
/// if its extent is dynamic and no operand is known to be linear anyway.
void joinDepths(Emitter &e, Nest &nest);

} // namespace mlir::loom

#endif
