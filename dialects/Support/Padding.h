// Padding and concatenation come as a fill and slices inserted into it. Taken
// literally, that writes the middle three times: the fill, a temporary, and its
// copy. These steps, before and after bufferization, leave one.
//
//   %t = f(%x); %p = fill; %p[1:-1] = %t  =>  fill the borders; %p[1:-1] =
//   f(%x)
#ifndef EINLOOM_DIALECTS_SUPPORT_PADDING_H
#define EINLOOM_DIALECTS_SUPPORT_PADDING_H

#include "dialects/Loom/Loom.h"
#include "dialects/Support/Emitter.h"

namespace mlir::loom {

/// If `kernel` is a fill, each insertion into it gets its own, right in front.
/// Equal fills have been merged, and bufferization would copy the one.
void repeatFill(KernelOp kernel);

/// If `copy` is such an insertion and the borders are whole rows, only they are
/// filled, and the middle is computed in place if it can be.
void placePadding(memref::CopyOp copy);

/// Such an insertion, if its array has many slices of a moderate static size.
struct SlicedPadding {
  static std::optional<SlicedPadding> match(memref::CopyOp copy);

  /// Writes what the padded array has at `indices` to `slice`, which is a part
  /// of that very array or not.
  void write(Emitter &e, SmallVector<Expr> indices, Value slice,
             bool isInPlace);

  memref::CopyOp copy;
  memref::SubViewOp middle;
  KernelOp fill;
  /// How many leading dimensions number the slices.
  size_t rank;
};

/// If `copy` is such an insertion that `placePadding` has left, one parallel
/// loop fills and copies a slice at a time, and this is true. One thread then
/// writes all of a slice, while that is in its own caches.
bool padInSlices(memref::CopyOp copy);

} // namespace mlir::loom

#endif
