// What the kinds of register tile share: their cells, the loop over the runs of
// the depth, and the way from accumulators to memory.
#ifndef EINLOOM_DIALECTS_CODEGEN_TILEEMITTER_H
#define EINLOOM_DIALECTS_CODEGEN_TILEEMITTER_H

#include "dialects/Codegen/Prefetcher.h"

namespace mlir::loom {

class TileEmitter : protected TileSpace {
protected:
  explicit TileEmitter(const TileSpace &tiles) : TileSpace(tiles) {}

  /// A tile's accumulators are in the order [cell][reduction], and cells in the
  /// order [row][column].
  using Cells = SmallVector<Point>;

  /// `place` gives a point its column, for each of `width`.
  Cells cellsOf(function_ref<Point(const Point &, int)> place, int width);

  Values neutrals(size_t cells);
  MutableArrayRef<Value> sumsOf(Values &sums, size_t cell);

  /// Calls `body` for each part of the block of the depth in which the operands
  /// that are read in place are linear, with the cells for that part.
  Values
  overRuns(const Cells &cells, ValueRange sums,
           function_ref<Values(const Cells &, Stretch, ValueRange)> body);

  /// Whether each of those parts is known to be a multiple of `step`.
  bool runsDivide(int64_t step) const;

  /// A faster way to the same as the reduction's combiner.
  using Shortcut = function_ref<Value(Expr sum, Expr term)>;

  /// Adds the terms at `point` to the accumulators of its cell.
  void accumulate(Evaluator &evaluator, const Point &point,
                  MutableArrayRef<Value> sums, Shortcut shortcut = nullptr);

  /// Combines the accumulators with the sums of earlier blocks of the depth. A
  /// repeated row has room of its own among those.
  void flush(const Cells &cells, Expr column, Expr pitch, ValueRange fresh);

  Prefetcher fetch{*this};
};

/// A row of tiles whose vectors run along the columns, or along the depth.
void emitOuterTiles(const TileSpace &tiles);
void emitInnerTiles(const TileSpace &tiles);

} // namespace mlir::loom

#endif
