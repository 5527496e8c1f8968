// Sums over the short rows of a sparse matrix, as scans of their terms.
#ifndef EINLOOM_DIALECTS_CODEGEN_ROWSCANS_H
#define EINLOOM_DIALECTS_CODEGEN_ROWSCANS_H

#include "dialects/Codegen/Evaluator.h"

namespace mlir::loom {

/// Computes and stores `rows` of a kernel like those of RowRanges.h. They begin
/// with a group. `oneByOne` does the rows that make no group, or too long a
/// one.
void emitRowScans(Emitter &e, const Target &target, const Nest &nest,
                  Stretch rows, function_ref<void(Stretch)> oneByOne);

} // namespace mlir::loom

#endif
