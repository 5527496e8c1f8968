// What a tile asks the caches for, ahead of its own needs or the next tiles'.
#ifndef EINLOOM_DIALECTS_CODEGEN_PREFETCHER_H
#define EINLOOM_DIALECTS_CODEGEN_PREFETCHER_H

#include "dialects/Codegen/Tiles.h"

namespace mlir::loom {

/// Whether the array is so large that its gathered rows are worth prefetching.
/// That starts sooner for long rows that are read at once, in `wholeRow` bytes.
Expr isFar(const Space &space, const Access &access, int64_t wholeRow = 0);

/// How many rows of `bytes` ahead to fetch those that are gathered from the
/// array: `usual`, or more if it comes from memory.
Expr rowsAhead(const Space &space, const Access &access, int64_t bytes,
               int64_t usual);

/// Fetches `bytes` from `first` into the first cache: a line of every `step`.
void prefetchRun(Emitter &e, Value first, int64_t bytes,
                 int64_t step = kLineBytes);

class Prefetcher : TileSpace {
public:
  explicit Prefetcher(const TileSpace &tiles) : TileSpace(tiles) {}

  /// Fetches `count` elements a little further along the depth from `point`.
  /// Where that is short, it fetches the same elements of a later column.
  void alongDepth(const Access &stream, Point point, int64_t count) const;

  /// The same along the columns of the plan's stream, and on into the next
  /// block of the depth.
  void alongColumns(const Point &point, int64_t count) const;

  /// Fetches the rows that as many later columns gather.
  void gathered(ArrayRef<Point> columns, Stretch depth) const;

  /// Called for every few `steps`: the next columns, and a share of the next
  /// rows.
  void during(Expr column, Expr step, int64_t steps) const;

  /// Likewise for rows that lie side by side in memory: the same steps of the
  /// next strip, or else of the next block of the depth.
  void transposedRows(Expr step, int64_t steps) const;

  /// While a tile runs, fetches what is needed right after it: its sums, and
  /// the place of its results.
  void around(Expr column) const;

private:
  Cache cacheOfColumns() const;

  /// Each fetches a step of the columns that come next, in the place of the
  /// tile at `column`: from constant panels, or from their operands.
  void nextPanel(Expr column, Expr step) const;
  void nextColumns(Expr column, Expr place) const;

  /// The operands of the rows that are contiguous `along` an axis, and worth
  /// fetching.
  SmallVector<const Access *> rowStreams(Axis along) const;
};

} // namespace mlir::loom

#endif
