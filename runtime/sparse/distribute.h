// One pass of a parallel, stable counting sort.
#ifndef EINLOOM_RUNTIME_SPARSE_DISTRIBUTE_H
#define EINLOOM_RUNTIME_SPARSE_DISTRIBUTE_H

#include "runtime/sparse/array.h"

#include <algorithm>
#include <utility>

namespace einloom::runtime {

// Calls place(i, slot) for each item, with slots in the order of bucketOf(i).
// Returns where each bucket starts, and then the count. It takes `buckets`
// counters for each chunk.
template <typename Index, typename BucketOf, typename Place>
IndexArray distribute(const Chunks &chunks, int64_t buckets, BucketOf bucketOf,
                      Place place) {
  constexpr int kBits = 8 * sizeof(Index);
  IndexArray counters =
      IndexArray::allocate(saturatingMultiply(chunks.size(), buckets), kBits);
  auto countersOf = [&](int64_t chunk) {
    return counters.as<Index>() + chunk * buckets;
  };
  chunks.forEach([&](Chunk chunk) {
    Index *__restrict count = countersOf(chunk.number);
    std::fill_n(count, buckets, 0);
    inBatches<8>(chunk.begin, chunk.end, bucketOf,
                 [=](int64_t, auto bucket) { ++count[bucket]; });
  });

  IndexArray starts = IndexArray::allocate(buckets + 1, kBits);
  Index total = 0;
  for (int64_t bucket = 0; bucket < buckets; ++bucket) {
    starts.as<Index>()[bucket] = total;
    for (int64_t chunk = 0; chunk < chunks.size(); ++chunk)
      total += std::exchange(countersOf(chunk)[bucket], total);
  }
  starts.as<Index>()[buckets] = total;

  chunks.forEach([&](Chunk chunk) {
    Index *__restrict next = countersOf(chunk.number);
    // All the slots of a batch come first, so that its cache misses overlap.
    std::array<Index, 256> slots;
    for (int64_t first = chunk.begin; first < chunk.end;
         first += std::ssize(slots)) {
      int64_t end = std::min(chunk.end, first + std::ssize(slots));
      inBatches<8>(first, end, bucketOf, [&](int64_t i, auto bucket) {
        slots[i - first] = next[bucket]++;
      });
      for (int64_t i = first; i < end; ++i)
        place(i, slots[i - first]);
    }
  });
  return starts;
}

} // namespace einloom::runtime

#endif
