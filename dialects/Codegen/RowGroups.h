// Sums over the rows of a sparse matrix, without a branch at the end of each.
#ifndef EINLOOM_DIALECTS_CODEGEN_ROWGROUPS_H
#define EINLOOM_DIALECTS_CODEGEN_ROWGROUPS_H

#include "dialects/Codegen/Evaluator.h"

namespace mlir::loom {

/// Whether each row has one range of terms, which begins where the last ended
/// and does not otherwise depend on the row.
bool canGroupRows(const Nest &nest);

/// Whether rows are summed lane by lane, each in a loop of its own.
Expr areRowsLong(const Target &target, Expr rows, Expr entries);

/// Computes and stores `rows` of such a kernel, with both ends moved down to a
/// whole group. `oneByOne` does the rows that make no group, or too long a one.
void emitRowGroups(Emitter &e, const Target &target, const Nest &nest,
                   Stretch rows, function_ref<void(Stretch)> oneByOne);

} // namespace mlir::loom

#endif
