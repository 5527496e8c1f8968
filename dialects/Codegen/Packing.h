// Copies the sides of a contraction into the order in which tiles read them.
// A side's casts and other arithmetic happen on the way, so that no converted
// operand ever exists in full.
#ifndef EINLOOM_DIALECTS_CODEGEN_PACKING_H
#define EINLOOM_DIALECTS_CODEGEN_PACKING_H

#include "dialects/Codegen/Evaluator.h"

namespace mlir::loom {

/// The packed values of one side, for a block of the depth. The unit of depth
/// is a step: as many positions as one lane of a dot instruction takes.
///
///   rows:    [value][row][step]
///   columns: [value][tile][step][column of the tile]
class Panels {
public:
  /// For up to `capacity` positions of `own`, which is kRow or kColumn.
  Panels(const Space &space, Axis own, int64_t capacity);

  int64_t bytes() const { return offsetOf(values.size()); }

  /// Says where the panels are, and the position that they start at.
  Panels at(Value memory, Expr origin) const;

  /// The `strip` of rows for `depth`: where it lies, if a dot instruction can
  /// take it from there, or else packed into `place`.
  Panels ofStrip(Value place, const Point &point, Stretch strip,
                 Stretch depth) const;

  /// The columns from a `lane` of each tile on.
  Panels from(Expr lane) const;

  /// The reads that packing takes vectors of along `axis`.
  SmallVector<const Access *> readsAlong(Axis axis) const;

  /// Packs `range` of this side's axis and `depth`, in the batch of `point`.
  void pack(const Point &point, Stretch range, Stretch depth) const;

  /// Tells `evaluator` the values at `point`: scalars, or `lanes` elements from
  /// `lane` on.
  void bind(Evaluator &evaluator, const Point &point, Expr position, Expr step,
            int lane = 0, int lanes = 0) const;

  /// The same for a vector of the columns that is not packed yet, and packs it.
  void fill(Evaluator &evaluator, const Point &point, Expr position, Expr step,
            int lane) const;

  /// What the sums of a vector of the columns start from, if the rows are
  /// flipped: `lane` on, in the tile at `position`.
  Value correction(Expr position, int lane) const;

  /// Whether the dot instruction for bfloat16 loses nothing of a strip of rows,
  /// or of `vectors` of the tile at `position`.
  Expr hasOrdinaryRows(Stretch range, Stretch depth) const;
  Expr hasOrdinaryColumns(Expr position, int vectors) const;

  /// Whether these columns are all finite, if the plan skips zeros.
  Expr areFinite(Stretch range) const;

  /// A step more keeps the tiles out of each other's cache sets.
  static int64_t stepsOfColumns(const Plan &plan) {
    return plan.depthBlock / plan.group() + 1;
  }

  /// The address of a value. A position of the columns must start a tile.
  Value addressOf(size_t value, Expr position, Expr step) const;
  Type storageOf(size_t value) const;

  const Values &values;

private:
  int64_t offsetOf(size_t last) const;
  void copy(const Point &point, Stretch range, Stretch depth) const;
  bool hasPlainSquares() const;
  void transpose(const Point &point, Stretch range, Stretch depth) const;
  Values read(const Point &point, Axis along, Expr position, Expr step,
              Stretch range, Stretch depth) const;
  void prefetch(const Point &point, int64_t count = 1) const;
  Value vectorAddress(size_t value, Expr position, Expr step) const;
  Value noteAddress(Expr position, int lane) const;
  void noteFinite(Stretch range, Stretch depth) const;

  // For dot instructions.
  Value readFactors(Evaluator &evaluator, const Point &at, Expr end) const;
  const Access *findPackedSource() const;
  Expr flips() const;
  void correct(Stretch range, Stretch depth) const;
  Expr noFactors() const;
  Expr smallestOf(ValueRange firsts, Expr count, int64_t pitch) const;
  void noteSmallest(Stretch range, Stretch depth) const;

  const Space &space;
  Axis own;
  int64_t capacity, steps;
  Value memory;
  Expr origin, firstLane;
};

/// `value`, which is a vector of `group` times the lanes along the depth, as
/// the operand of a dot instruction.
Value asDotOperand(const Space &space, Expr value, const Span &span);

} // namespace mlir::loom

#endif
