// Wide rows that are gathered all over a large array come from memory each
// time. A panel of a few columns of all rows fits the last cache, once it is
// contiguous. So the kernel runs a panel at a time:
//
//   for each panel: copy x[:, panel]; y[:, panel] = A @ copy
#ifndef EINLOOM_DIALECTS_CODEGEN_COLUMNPANELS_H
#define EINLOOM_DIALECTS_CODEGEN_COLUMNPANELS_H

#include "dialects/Codegen/Nest.h"
#include "dialects/Target/Target.h"

namespace mlir::loom {

/// Calls `emit` with the ragged `nest`, and with that of a panel for the calls
/// in which panels pay.
void forColumnPanels(Emitter &e, const Target &target, const Nest &nest,
                     function_ref<void(const Nest &)> emit);

} // namespace mlir::loom

#endif
