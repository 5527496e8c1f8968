// The role of each loop of a kernel whose terms are restricted by loom.within,
// and the ranges that its limits give.
#ifndef EINLOOM_DIALECTS_CODEGEN_RAGGEDLOOPS_H
#define EINLOOM_DIALECTS_CODEGEN_RAGGEDLOOPS_H

#include "dialects/Codegen/Evaluator.h"

namespace mlir::loom {

/// The position of each loop that is open.
using Position = SmallVector<Expr>;

/// A row of a walk. The coordinates that `read` gives for its entries are also
/// at `coordinates`, where those of the next steps follow them.
struct Visit {
  Expr row;
  Stretch entries;
  const Access *read = nullptr;
  Value coordinates;
};

class RaggedLoops {
protected:
  RaggedLoops(Emitter &e, const Target &target, const Nest &nest);

  Position positionOf(Expr row) const;
  Expr valueAt(Value value, const Position &position) const;
  Stretch rangeOf(unsigned loop, const Position &position) const;
  Evaluator evaluatorAt(const Position &position) const;
  /// Whether a subscript is checked, and so must not be evaluated out of turn.
  bool isChecked(const Access &access) const;
  /// Walks the depths in [loop, end), carrying `sums`.
  Values
  sumDepths(unsigned loop, unsigned end, Position position, ValueRange sums,
            function_ref<Values(const Position &, ValueRange)> step) const;
  void forDepths(unsigned loop, unsigned end, const Position &position,
                 function_ref<void(const Position &)> step) const;
  /// For one column: the nodes of the last ragged depth, and what is under
  /// each.
  Expr countTerms() const;
  /// Follows the beginnings of the depths down, for as long as each is read at
  /// the one before. Gives the nodes there in front of `row`, and of all rows.
  std::pair<Expr, Expr> nodesBefore(Expr row, Expr count) const;
  /// With the loops that are scattered to at their places.
  Position aimed(Position position) const;

  Emitter &e;
  const Nest &nest;
  /// Its one axis, the columns, is the loop along the lanes.
  Plan plan;
  Space space;

  SmallVector<WithinOp> limits;
  SmallVector<const Access *> reads;
  /// The loops that some limit depends on.
  LoopSet steering = 0;
  Loops rows, scattered;
  /// From `firstInner` on, the depths add to one element.
  unsigned firstDepth, firstInner;
  std::optional<unsigned> lastRagged;
  bool hasColumns = false;
  /// Set while the code of such a row is emitted.
  Visit current;

private:
  bool steers(unsigned loop) const;
  bool isContiguous(unsigned loop) const;
  void chooseLanes();
};

} // namespace mlir::loom

#endif
