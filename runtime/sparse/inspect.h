// Whether tuples of coordinates are in range and in order. Another library's
// arrays go through this at every call, so it runs at the speed of memory.
#ifndef EINLOOM_RUNTIME_SPARSE_INSPECT_H
#define EINLOOM_RUNTIME_SPARSE_INSPECT_H

#include "runtime/sparse/array.h"

#include <span>

namespace einloom::runtime {

struct Verdict {
  bool inRange; // no coordinate is negative, or above its column's highest
  bool inOrder; // which means nothing unless they are in range
};

enum class Repeats : uint8_t { Refused, Allowed };

// The columns have one size and one width. With `positions`, which must be
// valid and contiguous, the order starts afresh at each of them.
Verdict inspect(std::span<const IndexArray> columns,
                std::span<const int64_t> highest, Repeats repeats,
                const IndexArray &positions = {});

} // namespace einloom::runtime

#endif
