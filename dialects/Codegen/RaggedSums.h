// The sums of a kernel with ragged depths, in registers from their initial
// values to the store.
#ifndef EINLOOM_DIALECTS_CODEGEN_RAGGEDSUMS_H
#define EINLOOM_DIALECTS_CODEGEN_RAGGEDSUMS_H

#include "dialects/Codegen/RaggedPrefetcher.h"

namespace mlir::loom {

class RaggedSums : protected RaggedPrefetcher {
protected:
  RaggedSums(Emitter &e, const Target &target, const Nest &nest);

  struct Manner {
    /// If so, there is one depth, and a long run has several sums for a vector.
    bool splitsSums;
    /// Whether gathered rows are prefetched, if the caller has asked already.
    std::optional<bool> fetches;
  };

  /// Whether rows of chunks are so few that their branches are predicted.
  Expr areRowsLearnt() const;

  /// Sums the inner depths for some vectors of the columns.
  void sumChunk(const Position &position, ArrayRef<Point> chunk, Manner manner);
  /// The same for a kernel without columns.
  void sumElement(const Position &position);

private:
  /// Adds one position of the last depth, or `width` of them as lanes. In a
  /// long run, `turn` counts the steps of a loop's trip.
  using Step = function_ref<Values(Expr index, std::optional<int> turn,
                                   int width, ValueRange sums)>;
  /// What some reads give at each step of a trip.
  using Batch = SmallVector<std::pair<Value, Values>>;

  Values sumLeaves(const Position &position, ValueRange sums,
                   function_ref<Values(const Position &, ValueRange)> step);
  Batch readBatch(const Position &position);
  Point pointAt(Expr index, int width) const;
  Values sumRun(Stretch range, int width, ValueRange sums, Step step);
  Values sumWide(Stretch range, int ways, int width, ValueRange sums,
                 Step step);
  Combiner combinerOf(size_t i) const;
  Values neutrals(const Point &point);
  Values start(const Position &position, const Point &point);
  Values add(Evaluator &evaluator, const Point &point, ValueRange sums);
  void finish(const Position &position, ArrayRef<Point> chunk, ValueRange sums);

  /// Whether the last two depths are one loop, which finds the `parents`.
  Expr isFlat;
  Value parents;
  Type parentType;
};

} // namespace mlir::loom

#endif
