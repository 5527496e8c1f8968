// Splits what a contraction sums into two sides and a core. A side is whatever
// depends on the rows or on the columns but not on both, such as a load with
// its casts and scales, and is computed while packing. The core runs in the
// register tile, and may be any arithmetic: a product, a sum, a distance.
#ifndef EINLOOM_DIALECTS_CODEGEN_FACTORS_H
#define EINLOOM_DIALECTS_CODEGEN_FACTORS_H

#include "dialects/Codegen/Nest.h"
#include "dialects/Target/Target.h"

namespace mlir::loom {

/// The values of one side that the core uses.
Values sideOf(const Nest &nest, LoopSet own, LoopSet other);

/// A sum of products of numbers that fit a dot instruction.
struct DotProduct {
  const DotInstruction *instruction;
  /// In the order of the instruction's operands.
  std::array<Value, 2> factors;
  /// If not null, the factor that fits only with its sign bit flipped. That
  /// adds the same to every term of a column, which its sums must start
  /// without.
  Value flipped;
};

/// For integers. Only `flippable` may be flipped.
std::optional<DotProduct> matchDotProduct(const Nest &nest,
                                          const Target &target,
                                          Value flippable = nullptr);

/// For bfloat16, whose factors must be packed and checked: see DotPanels.cpp.
std::optional<DotProduct> matchFloatDot(const Nest &nest, const Target &target);

} // namespace mlir::loom

#endif
