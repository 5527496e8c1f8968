// Emits a kernel's body at a point of its axes, as vectors along one of them.
// What does not vary along that axis stays a scalar, and what two points share
// is emitted once, which is all that a register tile needs.
#ifndef EINLOOM_DIALECTS_CODEGEN_EVALUATOR_H
#define EINLOOM_DIALECTS_CODEGEN_EVALUATOR_H

#include "dialects/Codegen/Lanes.h"
#include "dialects/Codegen/Plan.h"
#include "dialects/Codegen/Tables.h"
#include "dialects/Support/Memory.h"

namespace mlir::loom {

/// What the parts of the generator share.
struct Space {
  Emitter &e;
  const Target &target;
  const Nest &nest;
  const Plan &plan;

  Expr extent(Axis axis) const {
    return nest.extentOf(plan.axes[axis]).emit(e);
  }
  /// The most columns that a task of this call takes.
  Expr columnBlock() const {
    if (plan.widening == 1)
      return e.i64(plan.columnBlock);
    Expr fits = plan.depthBlock / max(extent(kDepth), 1);
    return max(min(fits, plan.widening), 1) * plan.columnBlock;
  }
  /// Whether `axis` is known to be a multiple of `step`.
  bool divides(int64_t step, Axis axis) const {
    return (extent(axis) % step).is(0);
  }
  /// Whether the blocks of `axis` begin at multiples of a vector's `width`.
  /// Those of a stream's depth may be shorter than one.
  bool alignsBlocks(int width, Axis axis) const {
    return axis != kDepth || plan.depthBlock % width == 0;
  }
  /// The vector at `start`, whole vectors into a block that ends at `end`.
  Span spanAt(Axis axis, Expr start, Expr end, int width) const {
    bool isWhole = alignsBlocks(width, axis) && divides(width, axis);
    return {start, width, isWhole ? e.i64(width) : min(end - start, width)};
  }
};

struct Point {
  /// Null for an axis that nothing evaluated depends on.
  std::array<Expr, kAxes> at;
  /// The axis of the lanes, or kAxes for a single element.
  Axis along = kAxes;
  Span span{};
  /// If not null, all operands are linear along the axis from there to here.
  std::array<Expr, kAxes> linearFrom;
  const Tables *tables = nullptr;

  Point with(Axis axis, Expr position) const;
  Point with(Axis axis, const Span &lanes) const;
};

/// Whether `read` gives a pattern's own coordinates, of 32 bits each.
bool isCoordinate32(const Access &read);

/// It remembers what it emitted, so it must not outlive its block.
class Evaluator {
public:
  /// Loops that are in no axis are at `position`, by their number.
  explicit Evaluator(const Space &space, ArrayRef<Expr> position = {})
      : space(space), e(space.e), position(position) {}

  /// A scalar if `value` is the same in all lanes.
  Expr get(Value value, const Point &point);
  Expr getVector(Value value, const Point &point);

  /// Says what `value` is at `point`, where it was computed elsewhere.
  void bind(Value value, const Point &point, Value result);

  Value read(const Access &access, const Point &point);
  /// The address of the first lane.
  Value addressOf(const Access &access, const Point &point);

  /// Stores the kernel's result. Its reductions must be bound.
  void write(const Point &point);

  /// Asks for the line that lies `bytes` behind `access` at `point`.
  void prefetch(const Access &access, const Point &point, Operand bytes,
                Cache level);
  /// Whether `bytes` from such a line end before the array does.
  Expr isWithin(const Access &access, const Point &point, Operand bytes = 1);
  /// Asks for `bytes` from `access` at a `point` that may lie far past its end.
  void prefetchWithin(const Access &access, const Point &point, Cache level,
                      int64_t bytes = 1);
  /// Asks for what the nest's hints name at the lanes of `point`.
  void fetchHints(const Point &point);

private:
  using Key = std::tuple<Value, Value, Value, Value, Value, int>;

  bool varies(LoopSet loops, Axis axis) const;
  bool canPrefetch(const Access &access) const;
  Key keyOf(Value value, const Point &point) const;
  Walk walkOf(const Access &access, const Point &point, Axis axis) const;
  Expr offsetOf(const Access &access, const Point &point, Axis except);
  Value readStretched(const Access &access, const Point &point);
  Value readEachLane(const Access &access, const Point &point);
  void readPair(Value subscript, Axis along, const Point &first,
                const Point &second);
  Value checkLanes(BoundOp bound, const Point &point);

  const Space &space;
  Emitter &e;
  ArrayRef<Expr> position;
  DenseMap<Key, Value> known;
};

} // namespace mlir::loom

#endif
