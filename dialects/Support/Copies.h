// Copies and fills of memory, as kernels.
#ifndef EINLOOM_DIALECTS_SUPPORT_COPIES_H
#define EINLOOM_DIALECTS_SUPPORT_COPIES_H

#include "dialects/Support/Emitter.h"

namespace mlir::loom {

/// Copies a memref, or repeats a scalar.
void assign(Emitter &e, Value source, Value into);

/// Padding is a fill and a `copy` into its middle. If the borders are whole
/// rows, only they are filled, and the middle is computed in place if it can
/// be.
void placePadding(memref::CopyOp copy);

} // namespace mlir::loom

#endif
