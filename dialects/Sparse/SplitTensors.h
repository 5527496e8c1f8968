// The tensors of a module that have been split into a pattern and values, and
// the ops that are to go once nothing reads the old tensors.
#ifndef EINLOOM_DIALECTS_SPARSE_SPLITTENSORS_H
#define EINLOOM_DIALECTS_SPARSE_SPLITTENSORS_H

#include "dialects/Sparse/Pattern.h"

namespace mlir::loom {

struct SplitTensors {
  bool isStored(Value value) const { return tensors.contains(value); }
  Value denseOf(Emitter &e, Value tensor) const;

  void define(Value tensor, Stored stored);
  /// Gives `result` the elements of `dense`. A sparse one stores those at which
  /// `mask` holds, or else those that are not zero.
  void defineDense(Emitter &e, Value result, Value dense, Value mask = nullptr);

  StoredTensors tensors;
  /// In an order in which each comes after what it uses.
  SmallVector<Operation *> replaced;
};

/// Defines the results of a generic that reads or gives a sparse tensor.
LogicalResult lowerGeneric(Emitter &e, SplitTensors &split,
                           linalg::GenericOp op);

} // namespace mlir::loom

#endif
