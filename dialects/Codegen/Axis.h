// Several loops, counted through as one. Whatever its rank, a kernel is run as
// four such axes, so that one generator serves any einsum or convolution.
#ifndef EINLOOM_DIALECTS_CODEGEN_AXIS_H
#define EINLOOM_DIALECTS_CODEGEN_AXIS_H

#include "dialects/Codegen/Nest.h"

namespace mlir::loom {

enum Axis : uint8_t { kBatch, kRow, kColumn, kDepth, kAxes };

/// Positions [begin, end) of an axis.
struct Stretch {
  Expr begin, end;

  Expr size() const { return end - begin; }
};

/// How one access moves along an axis. Where a loop's stride spans the loop
/// inside it, the two are one level; a walk of one level is linear.
class Walk {
public:
  Walk(const Nest &nest, const Access &access, ArrayRef<unsigned> loops);

  size_t size() const { return levels.size(); }
  bool isLinear() const { return size() == 1; }
  /// The stride of the innermost level, and its extent.
  const Size &stride() const { return levels.back().stride; }
  const Size &run() const { return levels.back().extent; }

  /// The innermost level alone.
  Walk innermost() const {
    Walk walk = *this;
    walk.levels = {levels.back()};
    return walk;
  }

  /// The same walk, with the offsets from `first` on in an array of i64.
  Walk withTable(Value offsets, Expr first) const;
  bool hasTable() const { return static_cast<bool>(table); }
  Value entryOf(Expr position) const;
  /// Stores the offsets of `range` in the table, which starts with it.
  void fillTable(Stretch range) const;

  /// The innermost level as a call finds it: without the loops that turn out to
  /// run once, and with those that turn out to continue it.
  struct ActualRun {
    Expr length, stride;
  };
  ActualRun findActualRun(Emitter &e) const;
  /// Known if there is a table, and the innermost level is dynamic.
  const std::optional<ActualRun> &actualRun() const { return actual; }

  /// The elements from the start of the axis to `position`.
  Expr offset(Expr position) const;

private:
  struct Level {
    Size extent, stride;
  };
  SmallVector<Level, 2> levels;
  Value table;
  Expr origin;
  std::optional<ActualRun> actual;
};

/// The positions of `loops` that all `accesses` are linear for at a time,
/// unless that is all of them.
std::optional<Size> commonRun(const Nest &nest,
                              ArrayRef<const Access *> accesses,
                              ArrayRef<unsigned> loops);

/// A loop over the parts of `range` between multiples of `run`.
Values forRuns(const Size &run, Stretch range, ValueRange initial,
               function_ref<Values(Stretch, ValueRange)> body);

} // namespace mlir::loom

#endif
