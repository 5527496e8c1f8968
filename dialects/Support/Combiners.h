// The associative operations that reductions are made of.
#ifndef EINLOOM_DIALECTS_SUPPORT_COMBINERS_H
#define EINLOOM_DIALECTS_SUPPORT_COMBINERS_H

#include "dialects/Loom/Loom.h"
#include "dialects/Support/Emitter.h"

namespace mlir::loom {

/// One step of a reduction: `op` combines an accumulator with `term`.
struct Accumulation {
  Combiner combiner;
  Operation *op;
  Value term;
};

/// How a result of `op` accumulates: in one step, or in one for each part of a
/// complex number. Empty unless it only ever combines terms that depend on no
/// accumulator, so that they may be combined in any order.
SmallVector<Accumulation, 2> matchAccumulation(linalg::GenericOp op,
                                               unsigned result);

/// Combines two scalars or vectors, or adds two complex numbers.
/// A product that feeds a sum of floats may
/// be fused with it.
Value combine(Emitter &e, Combiner combiner, Value a, Value b);

/// Combines the lanes of a vector by halves. A scalar stays as it is.
Value combineLanes(Emitter &e, Combiner combiner, Value lanes);

/// The scalar or vector that `combiner` ignores.
Value neutral(Emitter &e, Combiner combiner, Type type);

/// The same, but a sum of floats starts from positive zero, and may be complex.
Value startOf(Emitter &e, Combiner combiner, Type type);

} // namespace mlir::loom

#endif
