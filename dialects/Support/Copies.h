// Copies and fills of memory, as kernels, and the views that they go through.
#ifndef EINLOOM_DIALECTS_SUPPORT_COPIES_H
#define EINLOOM_DIALECTS_SUPPORT_COPIES_H

#include "dialects/Loom/Loom.h"
#include "dialects/Support/Emitter.h"

namespace mlir::loom {

/// Copies a memref, or repeats a scalar.
void assign(Emitter &e, Value source, Value into);

/// The same where the dimensions of `source` are those in `order` of `into`,
/// which has `sizes`.
KernelOp assignPermuted(Emitter &e, Value source, ArrayRef<unsigned> order,
                        Value into, ValueRange sizes);

/// The part of `memref` with `sizes`, whose leading dimensions begin at
/// `origin`.
Value rowsOf(Emitter &e, Value memref, ArrayRef<Expr> origin,
             ArrayRef<OpFoldResult> sizes);

/// The same with one index of each of those, and all of the others.
Value sliceOf(Emitter &e, Value memref, ArrayRef<Expr> indices);

/// A size, stride or offset: `number`, unless that marks it as dynamic.
OpFoldResult staticOr(int64_t number, Value value);

/// Gives explicit strides to a view that drops some dimensions of size 1 and
/// keeps others. Upstream guesses which is which by comparing strides, and
/// where two are equal or have a step, it crashes or reads the wrong elements.
void spellOutDrops(memref::SubViewOp view);

} // namespace mlir::loom

#endif
