// A plan whose vectors cross the rows of the result stores each lane alone, and
// its threads may share every line. With few terms that is most of the time. So
// it writes a temporary along its own axes, which a second kernel transposes.
//
// Likewise, a map would transpose a broadcast operand again for each repeat. So
// a first kernel does that once.
#ifndef EINLOOM_DIALECTS_CODEGEN_STAGING_H
#define EINLOOM_DIALECTS_CODEGEN_STAGING_H

#include "dialects/Codegen/Evaluator.h"

namespace mlir::loom {

Expr isWorthStaging(const Space &space);

/// Calls `compute` with the nest that writes the temporary, and then `copy`
/// with the kernel that is left to generate. `sizes` are those of the result.
void emitStaged(const Space &space, ValueRange sizes,
                function_ref<void(const Nest &)> compute,
                function_ref<void(KernelOp)> copy);

/// Makes the body of `nest`, which is that of a map, read transposed copies of
/// such operands. `copy` gets the kernels that fill them. Gives their memory.
Values stageOperands(Emitter &e, const Nest &nest,
                     function_ref<void(KernelOp)> copy);

} // namespace mlir::loom

#endif
