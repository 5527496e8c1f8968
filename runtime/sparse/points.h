// Points as a table, with a column for each dimension or for each level. Any
// format can be turned into this, and made from it.
#ifndef EINLOOM_RUNTIME_SPARSE_POINTS_H
#define EINLOOM_RUNTIME_SPARSE_POINTS_H

#include "runtime/sparse/pattern.h"

namespace einloom::runtime {

// There is at least one column, and all have one size and one width.
using Columns = std::vector<IndexArray>;

// For each level, the coordinate of each entry.
Columns coordinatesOf(const Pattern &pattern);

// For each dimension, the index of each entry.
Columns indicesOf(const Pattern &pattern);

// From dimensions to levels, in the width of `format`.
Columns toLevels(const Columns &indices, const Format &format);

// The points at these places.
Columns select(Columns columns, const IndexArray &places);

// How many points there are within these sizes, or INT64_MAX if too many.
int64_t volumeOf(Sizes sizes);

// The place of each point in row-major order, in 64 bits, and the inverse.
IndexArray flatten(const Columns &columns, Sizes sizes);
Columns unflatten(IndexArray places, Sizes sizes, int bits);

} // namespace einloom::runtime

#endif
