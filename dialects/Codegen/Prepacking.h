// Packs a constant operand while compiling, and not in every call.
#ifndef EINLOOM_DIALECTS_CODEGEN_PREPACKING_H
#define EINLOOM_DIALECTS_CODEGEN_PREPACKING_H

#include "dialects/Codegen/Packing.h"

namespace mlir::loom {

/// Whether the columns are the same in every call, and packing them for good
/// would not take much more memory than they do.
bool canPackOnce(const Space &space);

/// Whether they then take no more. Even one row is best served by such a plan:
/// any other would read as many bytes, and keep the original in the module too.
bool packsOnceAtNoCost(const Space &space);

/// The memory of all columns as `rhs`, one block of the depth after the other.
Value packOnce(const Space &space, const Panels &rhs);

} // namespace mlir::loom

#endif
