// Orders the rows of a matrix so that neighbours share columns. A product that
// takes them in that order finds more of what it gathers in the caches.
#ifndef EINLOOM_RUNTIME_SPARSE_WALK_H
#define EINLOOM_RUNTIME_SPARSE_WALK_H

#include "runtime/sparse/pattern.h"

namespace einloom::runtime {

// Whether calls that have gathered `bytes` for each entry have taken longer
// than the search would.
bool repaysWalk(int64_t bytes);

// The array of LOOM_ARRAY_WALK, or none if it would save little or memory is
// short.
IndexArray findWalk(const Pattern &pattern);

} // namespace einloom::runtime

#endif
