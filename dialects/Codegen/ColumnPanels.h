// Wide rows that are gathered all over a large array come from memory each
// time. A panel of a few columns of all rows fits the last cache, once it is
// contiguous. So the kernel runs a panel at a time:
//
//   for each panel: copy x[:, panel]; y[:, panel] = A @ copy
#ifndef EINLOOM_DIALECTS_CODEGEN_COLUMNPANELS_H
#define EINLOOM_DIALECTS_CODEGEN_COLUMNPANELS_H

#include "dialects/Codegen/RaggedLoops.h"

namespace mlir::loom {

class ColumnPanels : RaggedLoops {
public:
  ColumnPanels(Emitter &e, const Target &target, const Nest &nest);

  /// Whether the sizes of this call suit panels, and whether its pattern does
  /// as well.
  Expr suitSizes() const;
  Expr suitPattern() const;

  /// Calls `emit` with the nest of a panel, in a loop over all.
  void forEach(function_ref<void(const Nest &)> emit) const;

private:
  unsigned column() const { return plan.axes[kColumn][0]; }
  int64_t width() const;
  Expr height() const { return e.toI64(e.dim(source->memref, 0)); }
  Expr rowBytes() const;
  Expr entries() const { return nest.extents[*lastRagged].emit(e); }

  bool canBeCut() const;
  const Access *findSource() const;
  Expr leavesBand() const;
  Nest shiftedBy(Expr columns) const;
  void copy(const Access &from, Value panel) const;

  /// Null if the kernel can have no panels.
  const Access *source;
};

} // namespace mlir::loom

#endif
