// Vectors of indices, whose width is known only at run time, and the parallel
// steps from which patterns are made.
#ifndef EINLOOM_RUNTIME_SPARSE_ARRAY_H
#define EINLOOM_RUNTIME_SPARSE_ARRAY_H

#include "runtime/sparse/batches.h"
#include "runtime/sparse/chunks.h"

#include <memory>

namespace einloom::runtime {

// Shares the ownership of whatever keeps the memory alive.
using Memory = std::shared_ptr<void>;

// Aligned to 64, and not cleared. Throws EINLOOM_ERROR_MEMORY.
Memory allocateMemory(int64_t count, int64_t elementBytes);

// Refuses a count that indices of this width cannot hold.
void checkFits(int64_t count, int bits);

// Copies share their elements.
struct IndexArray {
  static IndexArray allocate(int64_t size, int bits);

  explicit operator bool() const { return bits != 0; }

  template <typename Index>
  Index *as() const {
    return static_cast<Index *>(memory.get());
  }

  // For code that is not worth compiling once for each width.
  int64_t operator[](int64_t i) const {
    return bits == 32 ? as<int32_t>()[i * stride] : as<int64_t>()[i * stride];
  }
  void set(int64_t i, int64_t value) const {
    if (bits == 32)
      as<int32_t>()[i] = static_cast<int32_t>(value);
    else
      as<int64_t>()[i] = value;
  }

  // Contiguous, in memory of its own. The elements fit in `newBits`.
  IndexArray copy(int newBits) const;
  // The same, but this very array if it is contiguous and has that width.
  IndexArray contiguous(int newBits) const;

  Memory memory;
  int64_t size = 0;
  int64_t stride = 1;
  int bits = 0;          // 32 or 64, or 0 if there is no array
  bool borrowed = false; // from a caller or a module
};

// Calls `action` with an int32_t or an int64_t.
template <typename Action>
auto withIndexType(int bits, Action action) {
  return bits == 32 ? action(int32_t{}) : action(int64_t{});
}

// The array of element(0), element(1) and so on.
template <typename Element>
IndexArray tabulate(int64_t size, int bits, int64_t cyclesEach,
                    Element element) {
  IndexArray result = IndexArray::allocate(size, bits);
  forRanges(size, cyclesEach, [&](int64_t begin, int64_t end) {
    withIndexType(bits, [&]<typename Index>(Index) {
      Index *__restrict out = result.as<Index>();
      for (int64_t i = begin; i < end; ++i)
        out[i] = static_cast<Index>(element(i));
    });
  });
  return result;
}

// The array of first, first + step and so on.
IndexArray progression(int64_t size, int bits, int64_t first = 0,
                       int64_t step = 1);

// array[at[i]], or -1 where at[i] is, in the width of `at`. An absent array
// stands for 0, 1, 2 and so on.
IndexArray gather(const IndexArray &array, const IndexArray &at);

// For each of 0 to `limit`: the first place where `sorted` has that or more.
IndexArray startsOf(const IndexArray &sorted, int64_t limit);

// The inverse: for each place, the range of `positions` that it lies in.
IndexArray parentsOf(const IndexArray &positions);

// A bit for each place, which is set for the last of each range of `positions`.
IndexArray endsOf(const IndexArray &positions);

// The places from 0 to `count` that `wanted` is true of.
template <typename Predicate>
IndexArray placesWhere(int64_t count, int bits, Predicate wanted) {
  Chunks chunks(count, 3);
  std::vector<int64_t> offsets = chunks.offsets([&](Chunk chunk) {
    int64_t found = 0;
    for (int64_t i = chunk.begin; i < chunk.end; ++i)
      found += wanted(i);
    return found;
  });
  IndexArray places = IndexArray::allocate(offsets.back(), bits);
  chunks.forEach([&](Chunk chunk) {
    int64_t next = offsets[chunk.number], end = offsets[chunk.number + 1];
    inBatches<4>(chunk.begin, chunk.end, wanted, [&](int64_t i, bool found) {
      if (next < end)
        places.set(next, i);
      next += found;
    });
  });
  return places;
}

} // namespace einloom::runtime

#endif
