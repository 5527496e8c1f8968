// Dynamic strides hide which loops lie next to each other in memory. A loop is
// only an extent and a stride for each access, so generated code can exchange
// and join loops by choosing those numbers, and one kernel follows any layout.
#ifndef EINLOOM_DIALECTS_CODEGEN_REARRANGE_H
#define EINLOOM_DIALECTS_CODEGEN_REARRANGE_H

#include "dialects/Codegen/Plan.h"

namespace mlir::loom {

/// `nest` with the loops that suit `plan` as its columns. A packed plan keeps
/// those of the result, since packing has made its operands contiguous.
Nest arrangedFor(Emitter &e, Nest nest, const Plan &plan);

/// Puts the `counts` and `steps` of `loops` in the order of the memory of the
/// largest of `accesses`.
void sortSteps(Emitter &e, const Nest &nest, ArrayRef<const Access *> accesses,
               ArrayRef<unsigned> loops, MutableArrayRef<Size> counts,
               MutableArrayRef<Size> steps);

/// Lets the innermost depth take over those that continue it in all operands,
/// if its extent is dynamic and no operand is known to be linear anyway.
void joinDepths(Emitter &e, Nest &nest);

} // namespace mlir::loom

#endif
