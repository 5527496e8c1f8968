// Several loops, counted through as one. Whatever its rank, a kernel is run as
// four such axes, so that one generator serves any einsum or convolution.
#ifndef EINLOOM_DIALECTS_CODEGEN_AXIS_H
#define EINLOOM_DIALECTS_CODEGEN_AXIS_H

#include "dialects/Codegen/Nest.h"

namespace mlir::loom {

enum Axis : uint8_t { kBatch, kRow, kColumn, kDepth, kAxes };

/// How one access moves along an axis. Where a loop's stride spans the loop
/// inside it, the two are one level; a walk of one level is linear.
class Walk {
public:
  Walk(const Nest &nest, const Access &access, ArrayRef<unsigned> loops);

  bool isLinear() const { return levels.size() == 1; }
  /// The stride of the innermost level, and its extent.
  const Size &stride() const { return levels.back().stride; }
  const Size &run() const { return levels.back().extent; }

  /// The innermost level alone.
  Walk innermost() const {
    Walk walk = *this;
    walk.levels = {levels.back()};
    return walk;
  }

  /// The elements from the start of the axis to `position`.
  Expr offset(Expr position) const;

private:
  struct Level {
    Size extent, stride;
  };
  SmallVector<Level, 2> levels;
};

} // namespace mlir::loom

#endif
