// Moves values to where their entries went, and adds those of duplicates.
#ifndef EINLOOM_RUNTIME_SPARSE_VALUES_H
#define EINLOOM_RUNTIME_SPARSE_VALUES_H

#include "runtime/abi/element_types.h"
#include "runtime/sparse/arrange.h"

namespace einloom::runtime {

// Both are contiguous. `out` has `count` elements, and those that no move
// reaches become zero. Duplicates are added in the order in which they came.
void moveValues(const Moves &moves, const abi::ElementType &type,
                const std::byte *given, std::byte *out, int64_t count);

// For each of `count` given points: its entry, or -1 if it went nowhere.
void writeDestinations(const Moves &moves, int64_t *destinations,
                       int64_t count);

} // namespace einloom::runtime

#endif
