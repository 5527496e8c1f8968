// How a pattern is stored: its levels, and the width of its indices.
#ifndef EINLOOM_RUNTIME_SPARSE_FORMAT_H
#define EINLOOM_RUNTIME_SPARSE_FORMAT_H

#include "einloom/sparse.h"
#include "runtime/abi/sparse.h"
#include "runtime/tensor/view.h"

#include <string>
#include <vector>

namespace einloom::runtime {

constexpr bool hasPositions(const EinloomLevel &level) {
  return level.kind == EINLOOM_LEVEL_COMPRESSED ||
         level.kind == EINLOOM_LEVEL_REPEATING;
}

constexpr bool hasCoordinates(const EinloomLevel &level) {
  return level.kind != EINLOOM_LEVEL_DENSE;
}

// How many coordinates `level` has in a tensor of this shape.
constexpr int64_t sizeOf(const EinloomLevel &level, Sizes shape) {
  return level.modulus ? level.modulus : shape[level.dimension] / level.divisor;
}

constexpr int64_t coordinateOf(const EinloomLevel &level, int64_t index) {
  return level.modulus ? index % level.modulus : index / level.divisor;
}

class Format {
public:
  // Both refuse levels that do not describe a tensor.
  explicit Format(const LoomFormat &format);
  Format(const EinloomFormat &format, int64_t rank);

  static Format coo(int64_t rank, int indexBits) {
    return {{"coo", indexBits, 0, nullptr}, rank};
  }

  // Refuses negative sizes, and sizes that its blocks do not divide.
  void checkShape(Sizes shape) const;

  std::vector<int64_t> levelSizes(Sizes shape) const;

  // Where the singleton levels after `level` end. Together with it, they give
  // each of its nodes a tuple of coordinates.
  size_t endOfTuple(size_t level) const;

  // The narrowest index bits that suit any `entries` points of this shape.
  int bitsNeeded(Sizes shape, int64_t entries) const;

  Format withIndexBits(int bits) const;

  // Whether the two differ in their index bits at most.
  bool hasLevelsOf(const Format &other) const;
  bool operator==(const Format &other) const {
    return indexBits == other.indexBits && hasLevelsOf(other);
  }

  // Refers to this object.
  EinloomFormat view() const;

  int indexBits; // 0 asks for the narrowest; no pattern's format has that
  int rank;
  std::vector<EinloomLevel> levels;
};

// "csr", "bsr(2, 4)" or "(d1: dense, d0: compressed, d2: dense)".
std::string describe(const Format &format);

} // namespace einloom::runtime

#endif
