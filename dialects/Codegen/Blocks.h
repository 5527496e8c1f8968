// The sizes of a plan: register tiles, and blocks that fit the caches.
#ifndef EINLOOM_DIALECTS_CODEGEN_BLOCKS_H
#define EINLOOM_DIALECTS_CODEGEN_BLOCKS_H

#include "dialects/Codegen/Plan.h"

namespace mlir::loom {

/// Completes a plan that has its method, rows, columns and depth.
Plan withBlocks(Plan plan, const Nest &nest, const Target &target);

} // namespace mlir::loom

#endif
