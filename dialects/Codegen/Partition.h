// Cuts a kernel's axes into tasks. Rows and columns are cut to suit the number
// of threads, at multiples of a tile. The depth is cut by the shape alone,
// because that changes the order of a sum.
#ifndef EINLOOM_DIALECTS_CODEGEN_PARTITION_H
#define EINLOOM_DIALECTS_CODEGEN_PARTITION_H

#include "dialects/Codegen/Evaluator.h"

namespace mlir::loom {

struct Task {
  /// The batch.
  Point point;
  Expr slice;
  Stretch rows, columns, depth;
};

/// Visits each element of `rows` in the task's columns, by vectors.
void forPoints(const Space &space, const Task &task, Stretch rows,
               function_ref<void(const Point &)> visit);

/// What the whole kernel takes on one thread.
Expr estimateCycles(const Space &space);

/// The pitch and the size of the sums that a slice of the depth leaves, for one
/// of the batch.
Expr partialPitch(const Space &space);
Expr partialBytes(const Space &space);

class Partition {
public:
  explicit Partition(const Space &space);

  Expr cost() const { return cycles; }
  /// Into how many slices the depth is cut.
  Expr slices() const { return parts[kDepth]; }

  Expr count() const;
  Task taskAt(Expr number) const;

private:
  Expr countSlices() const;
  void balance();
  Expr unitsOf(Axis axis) const;
  Stretch rangeOf(Axis axis, Expr part) const;

  const Space &space;
  Expr cycles;
  std::array<int64_t, kAxes> unit;
  std::array<Expr, kAxes> parts;
};

} // namespace mlir::loom

#endif
