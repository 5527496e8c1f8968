// Every decision about how a kernel runs. A plan depends on the kernel and the
// target description alone, never on the number of threads, and so neither does
// the order in which any element is summed.
#ifndef EINLOOM_DIALECTS_CODEGEN_PLAN_H
#define EINLOOM_DIALECTS_CODEGEN_PLAN_H

#include "dialects/Codegen/Axis.h"
#include "dialects/Codegen/Factors.h"

namespace mlir::loom {

enum class Method : uint8_t {
  /// No reduction: vectors along the columns.
  Map,
  /// Vectors that span several rows. It may have a reduction.
  Gather,
  /// Register tiles of vectors along the columns, read in place.
  Direct,
  /// The same tiles, read from packed panels.
  Packed,
  /// Tiles of vectors along the depth, each reduced to a scalar at the end.
  Inner,
};

inline constexpr int kLineBytes = 64;

/// Lines this far apart share a set of the first cache.
inline constexpr int64_t kWayBytes = 4096;

/// The next kernel or call finds a smaller array in the shared cache.
inline constexpr int64_t kMinUncachedBytes = 12 << 20;

/// With this many rows, packing the columns takes a negligible share of the
/// time.
inline constexpr int64_t kAmpleRows = 256;

/// Two multiply-add units with a latency of four cycles need eight sums.
inline constexpr int kIndependentSums = 8;

/// A register tile. Its width counts vectors, or columns for Method::Inner.
struct Tile {
  int rows, width;
};

/// How a packed product passes over zeros: the vectors in a row of sums, and
/// the steps of the depth in a chunk.
struct Skipping {
  int vectors, steps;
};

struct Plan {
  Method method = Method::Map;
  std::array<Loops, kAxes> axes;
  int lanes = 1;

  /// By height. The last covers the rows; the others are for what is left.
  SmallVector<Tile> tiles;
  std::optional<DotProduct> dot;

  /// The most of each axis that is worked on at a time.
  int64_t rowBlock = 1, columnBlock = 1, depthBlock = 1;
  /// How many blocks of the columns a task may take, if a dynamic depth turns
  /// out to fill only that fraction of its block.
  int64_t widening = 1;
  /// If set, tiles take the depth in runs of this length, in which all that
  /// they read in place is linear.
  std::optional<Size> run;
  /// Blocks are multiples of these.
  int64_t rowStrip = 1, columnStep = 1;

  /// What is packed. A side without values is read in place.
  Values lhs, rhs;
  /// Whether the first strip's tiles pack the columns as they multiply them.
  bool packsInTiles = false;

  /// If set, blocks whose rows turn out to be mostly zero take no tiles.
  std::optional<Skipping> skipping;

  /// What Method::Map evaluates along its rows and then transposes: operands
  /// that are contiguous that way, or the result if all are.
  Values transposed;
  /// The rows of a block that it transposes at a time.
  int64_t transposedRows = 1;

  /// An operand that is read once from memory, and worth prefetching.
  const Access *stream = nullptr;
  /// Whether it outgrows the last cache, on a target that has room in the first
  /// to fetch it much earlier.
  bool isCold = false;

  /// Whether loads bound a gather, so that it reads two coordinates at a time.
  bool pairsCoordinates = false;

  /// Whether the plan is meant for calls with a depth of a few steps.
  bool isShallow = false;
  /// If not zero, the plan is only for calls with at most this many rows.
  int64_t maxRows = 0;
  /// If not null, it is only for calls whose sizes make this true.
  Expr condition;

  /// Whether the terms are products, real or complex.
  bool addsProducts(const Nest &nest) const {
    return dot || nest.reductions.size() > 1 ||
           nest.terms()[0].getDefiningOp<arith::MulFOp>();
  }

  /// Whether each row reads a part of `stream` that no other does.
  bool streamsEachRow() const {
    return stream && (stream->loops & setOf(axes[kRow]));
  }

  /// What the columns of a task are a multiple of.
  int64_t columnUnit() const {
    return skipping ? int64_t{skipping->vectors} * lanes : columnStep;
  }

  bool hasFloatDot() const { return dot && dot->instruction->isFloat; }

  /// How many steps of the depth one lane of a register holds.
  int group() const { return dot ? dot->instruction->group() : 1; }
};

/// Method::Gather, without its depth and its blocks.
Plan planGather(const Nest &nest, int lanes);

/// Plans to try in order at run time. The last takes any call.
SmallVector<Plan, 0> planMap(Emitter &e, const Nest &nest,
                             const Target &target);
SmallVector<Plan, 0> planReduction(Emitter &e, const Nest &nest,
                                   const Target &target);

} // namespace mlir::loom

#endif
