// A parallel radix sort of points.
#ifndef EINLOOM_RUNTIME_SPARSE_SORT_H
#define EINLOOM_RUNTIME_SPARSE_SORT_H

#include "runtime/sparse/points.h"

namespace einloom::runtime {

// Sorts contiguous columns, whose elements are below `sizes`. Equal points keep
// their order. Returns where each point came from, or no array if none moved.
IndexArray sortPoints(Columns &columns, Sizes sizes);

} // namespace einloom::runtime

#endif
