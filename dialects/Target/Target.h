// What the generators know of a processor. Instruction sets differ only by the
// data here, so the tiling of any of them can be run and tested on any other.
#ifndef EINLOOM_DIALECTS_TARGET_TARGET_H
#define EINLOOM_DIALECTS_TARGET_TARGET_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace mlir::loom {

/// An instruction that adds to each 32-bit lane the products of the narrow
/// numbers in that lane of two other registers. For integers it is exact.
struct DotInstruction {
  llvm::StringRef intrinsic;
  unsigned bits;
  bool lhsSigned;
  bool rhsSigned;
  /// If false, the instruction gives the products' sum, and an add follows.
  bool accumulates;
  /// Whether the numbers are bfloat16. It takes subnormal ones for zero, and
  /// subnormal sums too.
  bool isFloat = false;

  int group() const { return static_cast<int>(32 / bits); }
};

struct Target {
  llvm::StringRef name;
  llvm::StringRef triple;
  llvm::StringRef cpu;
  llvm::StringRef features;

  int vectorBytes;
  int vectorRegisters = 16;
  /// The register tile of a contraction: rows, and vectors in each.
  int tileRows;
  int tileVectors;
  /// If not zero, the rows of a narrower tile that suits some static shapes.
  int tallRows = 0;
  /// The narrowest element with masked loads, or 0 for none.
  int maskedBytes;
  /// Whether masked stores are fast. AMD microcodes those of AVX2.
  bool masksStores = false;
  /// Whether one instruction gathers words sooner than a load for each lane.
  bool hasGather = false;
  /// If so, loading each lane is still faster where subscripts are in an array,
  /// or lanes lie far apart.
  bool microcodesGather = false;
  /// Whether short ranges are summed soonest by scans, which takes quick
  /// shuffles of whole vectors and instructions that compress lanes.
  bool scans = false;
  bool hasFma;
  bool convertsHalf;
  /// Whether one instruction gives a minimum that keeps NaN and orders zeros.
  bool hasMinimum;
  /// Whether it has AVX-512's extreme that orders zeros, and its product with
  /// powers of two.
  bool hasRange = false, hasLdexp = false;
  /// The cache sizes of the smallest common processor of this kind.
  int64_t l1Bytes;
  int64_t l2Bytes;
  /// Whether the second cache feeds a tile as fast from scattered lines as from
  /// a panel, and the first has room for the misses of its prefetches.
  bool hasQuickL2 = false;
  /// Rows that are gathered from an array of this size arrive in time unasked.
  int64_t nearBytes;
  /// The lines of gathered rows that it takes in flight to hide the wait for
  /// memory, if that is more than the last cache needs.
  int64_t coldLines = 0;
  /// Where stores that pass the caches are slow: the bytes that a kernel may
  /// touch and still store sooner into the last cache.
  int64_t keptBytes = 0;
  /// The weights that stay in the first cache while rows skip their zeros, or 0
  /// where that has not been timed.
  int64_t chunkBytes = 0;
  /// The fastest first.
  llvm::ArrayRef<DotInstruction> dots;
};

/// Null if there is no such target. The empty name is this machine's.
const Target *findTarget(llvm::StringRef name);

/// Null if no target has an instruction of that name.
const DotInstruction *findDot(llvm::StringRef intrinsic);

} // namespace mlir::loom

#endif
