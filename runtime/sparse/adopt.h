// Makes a pattern of arrays that come from outside, and may hold anything.
#ifndef EINLOOM_RUNTIME_SPARSE_ADOPT_H
#define EINLOOM_RUNTIME_SPARSE_ADOPT_H

#include "runtime/sparse/arrange.h"

namespace einloom::runtime {

struct Tolerance {
  bool disorder; // entries out of order, and duplicates
  bool spare;    // room past the last position
  bool padding;  // entries with a coordinate that equals the size of its level
};

// The pattern refers to the arrays if they are in order. The first level needs
// no positions. With index bits of 0, it takes those of the widest array.
Arranged adopt(const Format &format, Sizes shape,
               std::vector<LevelArrays> arrays, Tolerance tolerance);

// The same for a column of indices for each dimension, in any order. With index
// bits of 0, it takes the narrowest that will do.
Arranged adoptPoints(const Format &format, Sizes shape, Columns indices,
                     bool padding);

} // namespace einloom::runtime

#endif
