// Sums over short rows, without a branch at the end of each.
#ifndef EINLOOM_DIALECTS_CODEGEN_SCAN_H
#define EINLOOM_DIALECTS_CODEGEN_SCAN_H

#include "dialects/Codegen/Evaluator.h"

namespace mlir::loom {

/// Whether each row has one range of terms, which begins where the last ended
/// and does not otherwise depend on the row.
bool canScan(const Nest &nest);

/// Computes and stores `rows` of such a kernel.
void scanRows(Emitter &e, const Target &target, const Nest &nest, Stretch rows);

} // namespace mlir::loom

#endif
