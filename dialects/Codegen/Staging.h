// A plan whose vectors cross the rows of the result stores each lane alone, and
// its threads may share every line. With few terms that is most of the time. So
// it writes a temporary along its own axes, which a second kernel transposes.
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

} // namespace mlir::loom

#endif
