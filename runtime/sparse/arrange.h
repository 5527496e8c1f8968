// Makes a pattern of points, or of another pattern's entries, and says where
// each of them went.
#ifndef EINLOOM_RUNTIME_SPARSE_ARRANGE_H
#define EINLOOM_RUNTIME_SPARSE_ARRANGE_H

#include "runtime/sparse/points.h"

namespace einloom::runtime {

// Move i takes the given point from[i] to the entry to[i]. An absent array
// stands for i itself. Moves to one entry are neighbours.
struct Moves {
  int64_t count;
  IndexArray from = {};
  IndexArray to = {};
};

struct Arranged {
  PatternRef pattern;
  Moves moves;
};

// `coordinates` has a column for each level, in range and in the format's
// width. The first takes them in any order, and the second takes them sorted.
Arranged arrange(const Format &format, Sizes shape, Columns coordinates);
Arranged arrangeSorted(const Format &format, Sizes shape,
                       const Columns &coordinates);

// Whether `pattern` already has the levels of `format`, if its dimension d
// becomes dimensions[d].
bool isStoredAs(const Pattern &pattern, Sizes dimensions, const Format &format);

// Converts and transposes, where `dimensions` is a permutation as above.
Arranged rearrange(const Pattern &pattern, Sizes dimensions,
                   const Format &format);

} // namespace einloom::runtime

#endif
