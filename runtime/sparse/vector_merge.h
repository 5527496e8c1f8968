// The two passes of merge.cpp for 32-bit lists, eight keys at a time, on the
// x86 CPUs that have AVX2.
#ifndef EINLOOM_RUNTIME_SPARSE_VECTOR_MERGE_H
#define EINLOOM_RUNTIME_SPARSE_VECTOR_MERGE_H

#include "runtime/sparse/chunks.h"
#include "runtime/sparse/merge.h"

namespace einloom::runtime {

// Each array is that of the left side and that of the right.
struct VectorMerge {
  std::array<const int32_t *, 2> positions, keys;
  int64_t width; // every key is less, and it is not 0
  Merge kind;

  int64_t keysBefore(int64_t segment) const {
    return int64_t{positions[0][segment]} + positions[1][segment];
  }

  // How many segments are merged at once, at most.
  int64_t segmentsPerWindow() const { return INT32_MAX / width; }

  // Writes a byte for each key of the chunk and up to 32 more, and positions
  // that count from the chunk's start. Returns the last of those.
  int64_t record(Chunk chunk, uint8_t *steps, int32_t *merged) const;

  // Writes `count` elements to each array.
  void replay(Chunk chunk, const uint8_t *steps, int64_t count, int32_t *merged,
              std::array<int32_t *, 2> sources) const;
};

} // namespace einloom::runtime

#endif
