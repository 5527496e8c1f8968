// A minimum that keeps NaN and orders zeros takes x86 three instructions, and a
// plain one takes one. In a min-plus or max-plus product they agree unless an
// operand is special, which is cheap to find out once it is packed. They
// also agree in a reduction that skips NaN and starts from a number.
#ifndef EINLOOM_DIALECTS_CODEGEN_TROPICAL_H
#define EINLOOM_DIALECTS_CODEGEN_TROPICAL_H

#include "dialects/Codegen/Packing.h"

namespace mlir::loom {

/// Whether a packed plan takes such an extreme of sums of its two sides.
bool isTropical(const Plan &plan, const Nest &nest, const Target &target);

/// Whether no element packed for `range` and `depth` can make a sum NaN or a
/// negative zero. False for a kernel that is not tropical.
Expr isOrdinary(const Space &space, const Panels &panels, Axis own,
                Stretch range, Stretch depth);

/// For such a reduction, the combiner whose neutral value its sums may start
/// from, so that they never hold NaN.
std::optional<Combiner> plainFormOf(ReduceOp op, const Target &target);

/// The extreme of an accumulator and a term that are both ordinary. It skips a
/// term that is NaN.
Value plainExtreme(Combiner combiner, Expr sum, Expr term);

} // namespace mlir::loom

#endif
