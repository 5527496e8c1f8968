// Partial results of a kernel's reductions, in memory between the register
// tiles that compute them and the rest of the body.
#ifndef EINLOOM_DIALECTS_CODEGEN_SUMS_H
#define EINLOOM_DIALECTS_CODEGEN_SUMS_H

#include "dialects/Codegen/Evaluator.h"
#include "dialects/Support/Combiners.h"

namespace mlir::loom {

/// An array [row][reduction][column], from `firstRow` and `firstColumn`.
struct Sums {
  const Space &space;
  Value memory;
  Expr pitch, firstRow, firstColumn;

  /// The bytes of a row of `pitch` columns.
  static Expr rowBytes(const Space &space, Expr pitch) {
    Values terms = space.nest.terms();
    return pitch * (std::ssize(terms) * bytesOf(terms[0].getType()));
  }

  Value addressOf(size_t reduction, Expr row, Expr column) const {
    Type storage = storageOf(space.nest.terms()[0].getType());
    Expr line = (row - firstRow) * space.nest.reductions.size() + reduction;
    return advance(space.e, advance(space.e, memory, storage, line * pitch),
                   storage, column - firstColumn);
  }

  /// The same array, counted from `row` and `column`.
  Sums from(Expr row, Expr column) const {
    return {space, addressOf(0, row, column), pitch, space.e.i64(0),
            space.e.i64(0)};
  }

  /// A scalar, or a whole vector if `point` has lanes along the columns.
  Value get(size_t reduction, const Point &point) const {
    Type element = space.nest.terms()[reduction].getType(),
         type = storageOf(element);
    if (point.along == kColumn)
      type = point.span.typeOf(type);
    Value address = addressOf(reduction, point.at[kRow], point.at[kColumn]);
    return fromStorage(space.e, load(space.e, type, address), element);
  }

  void set(size_t reduction, const Point &point, Value value) const {
    store(space.e, toStorage(space.e, value),
          addressOf(reduction, point.at[kRow], point.at[kColumn]));
  }

  /// Says what the reductions give at `point`, with their initial values.
  static void bindTotals(const Space &space, Evaluator &evaluator,
                         const Point &point, function_ref<Value(size_t)> sum) {
    for (auto [i, reduction] : llvm::enumerate(space.nest.reductions)) {
      ReduceOp op = reduction;
      Value init = point.along == kAxes
                       ? evaluator.get(op.getInit(), point)
                       : evaluator.getVector(op.getInit(), point);
      evaluator.bind(op, point,
                     loom::combine(space.e, op.getCombiner(), init, sum(i)));
    }
  }

  /// Runs the body from its reductions on, and stores the results.
  static void finish(const Space &space, Evaluator &evaluator,
                     const Point &point, function_ref<Value(size_t)> sum) {
    bindTotals(space, evaluator, point, sum);
    evaluator.write(point);
  }

  Value combine(size_t reduction, Value a, Value b) const {
    ReduceOp op = space.nest.reductions[reduction];
    return loom::combine(space.e, op.getCombiner(), a, b);
  }
};

} // namespace mlir::loom

#endif
