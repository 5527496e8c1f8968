// An einsum or a matmul, checked against its operands' shapes by NumPy's rules
// and reduced to numbered indices. Nothing here depends on MLIR.
#ifndef EINLOOM_DIALECTS_BUILDERS_EQUATION_H
#define EINLOOM_DIALECTS_BUILDERS_EQUATION_H

#include "runtime/abi/element_types.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"

#include <array>
#include <optional>
#include <string>

namespace einloom {

/// NumPy's limit.
inline constexpr size_t kMaxEinsumOperands = 64;
/// Twice what the most operands of the highest rank need.
inline constexpr size_t kMaxEinsumLength = 4096;

/// One axis of an operand. A dynamic one may still have a `size`: that of the
/// call for which the program is built. It is broadcast only if that size is 1
/// and another operand's is not, and then it has to stay 1.
struct Axis {
  std::optional<int64_t> size;
  bool isDynamic = false;
};
using Shape = llvm::SmallVector<Axis>;

/// A letter is its own index. The axes under an ellipsis take the numbers below
/// `abi::kMaxRank`, counted from the last axis.
using Index = int;
inline constexpr Index kIndexCount = 'z' + 1;
static_assert(abi::kMaxRank <= 'A');

/// Stands for the index of an axis of size 1 that is broadcast.
inline constexpr Index kBroadcast = -1;

/// An index for each axis.
using Subscripts = llvm::SmallVector<Index>;

struct Equation {
  std::string name; // opens every message: `einsum "ij->i"`
  llvm::SmallVector<Subscripts> operands;
  Subscripts result;
  std::array<std::optional<int64_t>, kIndexCount> sizes;
};

llvm::Expected<Equation> parseEinsum(llvm::StringRef spec,
                                     llvm::ArrayRef<Shape> shapes);

llvm::Expected<Equation> getMatmulEquation(const Shape &lhs, const Shape &rhs);

} // namespace einloom

#endif
