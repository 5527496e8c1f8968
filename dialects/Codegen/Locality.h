// How loops lie in the memory of a kernel's operands, and what it costs to read
// along them. Plans are made from these.
#ifndef EINLOOM_DIALECTS_CODEGEN_LOCALITY_H
#define EINLOOM_DIALECTS_CODEGEN_LOCALITY_H

#include "dialects/Codegen/Plan.h"

namespace mlir::loom {

Loops without(ArrayRef<unsigned> loops, LoopSet taken);

/// In the order of the memory of `access`, outside of which go loops it lacks.
Loops ordered(Loops loops, const Access &access);

/// `axis` with `candidates` added outside it, while all `accesses` stay linear.
Loops grow(const Nest &nest, Loops axis, ArrayRef<unsigned> candidates,
           ArrayRef<const Access *> accesses);

/// What it costs to read a vector of `access` along `axis`, in plain loads.
double loadCost(const Nest &nest, const Access &access, ArrayRef<unsigned> axis,
                int lanes);

/// The axis along which a side is best read for packing: `own`, or the depth.
Axis packsAlong(const Plan &plan, const Nest &nest, ValueRange side, Axis own);

} // namespace mlir::loom

#endif
