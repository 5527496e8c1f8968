#include "dialects/Codegen/Axis.h"

#include "dialects/Support/Parallel.h"

namespace mlir::loom {

Walk::Walk(const Nest &nest, const Access &access, ArrayRef<unsigned> loops) {
  for (unsigned loop : loops) {
    Level level{nest.extents[loop], access.strides[loop]};
    if (!levels.empty() && levels.back().stride == level.stride * level.extent)
      levels.back() = {levels.back().extent * level.extent, level.stride};
    else
      levels.push_back(level);
  }
  if (levels.empty())
    levels.push_back({1, 0});
}

Expr Walk::offset(Expr position) const {
  Emitter &e = position.builder();
  SmallVector<Expr> extents;
  for (const Level &level : levels)
    extents.push_back(level.extent.emit(e));
  Expr sum = e.i64(0);
  for (auto [digit, level] : llvm::zip(delinearize(position, extents), levels))
    sum = sum + digit * level.stride.emit(e);
  return sum;
}

} // namespace mlir::loom
