// Builds a loom.kernel whose depths are found while its body is written.
#ifndef EINLOOM_DIALECTS_SPARSE_KERNELBUILDER_H
#define EINLOOM_DIALECTS_SPARSE_KERNELBUILDER_H

#include "dialects/Loom/Loom.h"
#include "dialects/Support/Emitter.h"

namespace mlir::loom {

class KernelBuilder {
public:
  KernelBuilder(Emitter &at, ValueRange sizes);

  /// Builds in front of the kernel, and in its body.
  Emitter outer, e;

  /// The index of a dimension of the result.
  Expr index(size_t dimension);
  Expr addDepth(Value extent);
  /// Counts only the terms at which `index` is in [begin, end), or is `begin`.
  void restrict(Value index, Value begin, Value end = nullptr);

  /// Unlike loom.reduce, this can add complex numbers.
  Value reduce(Combiner combiner, Value init, Value term);

  /// The array that has `element` at each place.
  Value finish(Value element);

private:
  /// The sum, with the factors that no depth changes taken out, or else null.
  Value factoredSum(Value init, Value term);

  KernelOp kernel;
  Values conditions;
};

/// A copy of `tensor` whose dimension `d` is the old dimension `order[d]`.
Value transpose(Emitter &e, Value tensor, ArrayRef<unsigned> order);

/// The elements of `tensor` as a vector of dynamic size.
Value flatten(Emitter &e, Value tensor);

} // namespace mlir::loom

#endif
