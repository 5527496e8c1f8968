// Work that depends on constants alone, and so is done once, by a function that
// the compiler itself runs (Emit/Constants.cpp). What it writes is "prepared".
#ifndef EINLOOM_DIALECTS_SUPPORT_PREPARED_H
#define EINLOOM_DIALECTS_SUPPORT_PREPARED_H

#include "dialects/Support/Emitter.h"

namespace mlir::loom {

/// The bytes of the constant arrays that `values` are computed from, or nothing
/// if they also depend on the call, could fail, or end a very long chain.
std::optional<int64_t> constantBytes(ValueRange values);

/// Whether `op` is, or is in, that function.
bool isInPrepare(Operation *op);

/// A new prepared array, as an offset that no other has.
int64_t reservePrepared(Operation *within, int64_t bytes);

/// Copies `op`, with all that it needs and `copies` lacks, to the end of that
/// function.
Operation *cloneIntoPrepare(Operation *op, IRMapping &copies);

} // namespace mlir::loom

#endif
