// The innermost loops: a tile of accumulators in registers, run over a block of
// the depth. Tiles have no edges. They compute whole vectors, and repeat the
// last row where rows are missing; only the kernel's final stores are masked.
#ifndef EINLOOM_DIALECTS_CODEGEN_TILES_H
#define EINLOOM_DIALECTS_CODEGEN_TILES_H

#include "dialects/Codegen/Packing.h"
#include "dialects/Codegen/Sums.h"

namespace mlir::loom {

/// The columns come from memory, so the last strips of a block fetch the next
/// one. This many share the work, for a rate that memory keeps up with.
int64_t countFetchingStrips(const Space &space);

/// A row of tiles to compute.
struct TileRow {
  /// The batch.
  Point point;
  Stretch rows, columns, depth;
  /// Whether `sums` is empty so far, and whether this depth completes it.
  Expr isFirst, isLast;
  /// Whether tiles store the kernel's results.
  Expr finishes;
  const Sums &sums;
  const Panels &lhs, &rhs;
  /// If the columns are constants, the panels that follow `rhs`.
  std::optional<Panels> next;
  /// Which part of the next columns these rows fetch.
  Expr part;
  /// Whether both sides are ordinary, in the sense of Tropical.h. For a dot
  /// product of floats, whether the rows are.
  Expr isOrdinary;
  /// Whether these tiles fill `rhs`. They are then of the full height.
  bool packs = false;
};

/// The same with its tile chosen, which is what the innermost loops know.
struct TileSpace {
  TileSpace(const Space &space, const TileRow &work, Tile tile);

  const Space &space;
  Emitter &e;
  const Nest &nest;
  const Plan &plan;
  const TileRow &work;
  Tile tile;
  SmallVector<Expr> rows;
};

/// Adds to the sums of one tile's height of rows, from `work.rows.begin`.
void emitTileRow(const Space &space, const TileRow &work);

} // namespace mlir::loom

#endif
