// The generator for kernels whose terms are restricted by loom.within.
#ifndef EINLOOM_DIALECTS_CODEGEN_RAGGED_H
#define EINLOOM_DIALECTS_CODEGEN_RAGGED_H

#include "dialects/Codegen/Nest.h"
#include "dialects/Target/Target.h"

namespace mlir::loom {

/// If the kernel scatters, its memory must hold the initial values already.
void emitRagged(Emitter &e, const Target &target, const Nest &nest);

} // namespace mlir::loom

#endif
