// The union or intersection of two patterns with one format and shape.
#ifndef EINLOOM_RUNTIME_SPARSE_MERGE_H
#define EINLOOM_RUNTIME_SPARSE_MERGE_H

#include "runtime/sparse/pattern.h"

namespace einloom::runtime {

enum class Merge : uint8_t { Union, Intersection };

struct Merged {
  PatternRef pattern;
  // For each side, as in LOOM_ARRAY_SOURCES, or absent for 0, 1, 2 and so on.
  std::array<IndexArray, 2> sources;
};

// Whether the points of this shape can be numbered, where merging needs that.
bool canMerge(const Format &format, Sizes shape);

Merged merge(const Pattern &left, const Pattern &right, Merge kind);

} // namespace einloom::runtime

#endif
