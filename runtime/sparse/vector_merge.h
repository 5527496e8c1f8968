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
  Merge kind;

  // Writes a byte for each key of the chunk and up to 16 more, and positions
  // that count from the chunk's start. Returns the last of those.
  int64_t record(Chunk chunk, uint8_t *steps, int32_t *merged) const;

  // Writes `count` elements to each array.
  void replay(Chunk chunk, const uint8_t *steps, int64_t count, int32_t *merged,
              std::array<int32_t *, 2> sources) const;
};

} // namespace einloom::runtime

#endif
