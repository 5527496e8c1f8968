// A kernel in which each row has one range of terms, which begins where the
// last ended and does not otherwise depend on the row.
#ifndef EINLOOM_DIALECTS_CODEGEN_ROWRANGES_H
#define EINLOOM_DIALECTS_CODEGEN_ROWRANGES_H

#include "dialects/Codegen/Sums.h"

namespace mlir::loom {

inline WithinOp limitsOf(const Nest &nest) {
  return ReduceOp(nest.reductions[0]).getWhere()[0].getDefiningOp<WithinOp>();
}

/// The array in which the limits are neighbours, at the index of loop `row` and
/// behind it, or null.
inline ArrayOp positionsOf(WithinOp limits, unsigned row) {
  auto loadOf = [](Value limit) {
    auto cast = limit ? limit.getDefiningOp<arith::IndexCastOp>() : nullptr;
    return cast ? cast.getIn().getDefiningOp<memref::LoadOp>() : nullptr;
  };
  memref::LoadOp begin = loadOf(limits.getBegin()),
                 end = loadOf(limits.getEnd());
  if (!begin || !end || begin.getMemref() != end.getMemref())
    return nullptr;
  Value index = limits->getBlock()->getArgument(row);
  auto next = end.getIndices()[0].getDefiningOp<arith::AddIOp>();
  return begin.getIndices()[0] == index && next && next.getLhs() == index &&
                 isConstantIntValue(next.getRhs(), 1)
             ? begin.getMemref().getDefiningOp<ArrayOp>()
             : nullptr;
}

/// What the ways to sum such rows share. A group is as many rows as a vector
/// has lanes.
class RowRanges {
protected:
  /// The terms of a block take a quarter of the first cache.
  static constexpr int64_t kBlockBytes = 8192;

  RowRanges(Emitter &e, const Target &target, const Nest &nest)
      : e(e), nest(nest), space{e, target, nest, plan},
        reduction(nest.reductions[0]), storage(storageOf(reduction.getType())),
        lanes(static_cast<int>(target.vectorBytes / bytesOf(storage))),
        capacity(kBlockBytes / bytesOf(storage)) {
    plan.axes[kRow] = nest.parallel;
    plan.axes[kDepth] = nest.depth;
    plan.pairsCoordinates = target.microcodesGather;
  }

  Expr beginOf(Expr row) const {
    return e.toI64(Evaluator(space).get(limitsOf(nest).getBegin(),
                                        Point().with(kRow, row)));
  }

  Point groupAt(Expr row) const {
    return Point().with(kRow, Span{row, lanes, e.i64(lanes)});
  }

  /// The first entries of a group's rows and their ends, cut to `type`.
  Stretch rangesOf(Expr row, Type type) const {
    Evaluator evaluator(space);
    auto limit = [&](Value value) {
      return e.resize(evaluator.getVector(value, groupAt(row)), type);
    };
    return {limit(limitsOf(nest).getBegin()), limit(limitsOf(nest).getEnd())};
  }

  Value termsAt(const Span &span) {
    return Evaluator(space).getVector(reduction.getTerm(),
                                      Point().with(kDepth, span));
  }

  /// Runs the rest of the body on the sums of a group, and stores the results.
  void finish(Expr row, Value sums) const {
    Evaluator evaluator(space);
    Sums::finish(space, evaluator, groupAt(row), [&](size_t) { return sums; });
  }

  Emitter &e;
  const Nest &nest;
  Plan plan;
  Space space;
  ReduceOp reduction;
  Type storage;
  int lanes;
  /// The entries of a block.
  int64_t capacity;
};

} // namespace mlir::loom

#endif
