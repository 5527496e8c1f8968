// The sizes of a plan: register tiles, and blocks that fit the caches.
#ifndef EINLOOM_DIALECTS_CODEGEN_BLOCKS_H
#define EINLOOM_DIALECTS_CODEGEN_BLOCKS_H

#include "dialects/Codegen/Plan.h"

namespace mlir::loom {

/// Completes a plan that has its method and axes.
void chooseBlocks(Plan &plan, const Nest &nest, const Target &target);

/// What it costs to read a vector of `access` along `axis`, in plain loads.
double loadCost(const Nest &nest, const Access &access, ArrayRef<unsigned> axis,
                int lanes);

/// The axis along which a side is best read for packing: `own`, or the depth.
Axis packsAlong(const Plan &plan, const Nest &nest, ValueRange side, Axis own);

} // namespace mlir::loom

#endif
