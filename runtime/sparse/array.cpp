#include "runtime/sparse/array.h"

#include "runtime/memory/block.h"
#include "runtime/support/error.h"

#include <algorithm>

namespace einloom::runtime {

Memory allocateMemory(int64_t count, int64_t elementBytes) {
  auto block = std::make_shared<Block>(saturatingMultiply(count, elementBytes));
  return {block, block->data()};
}

void checkFits(int64_t count, int bits) {
  if (count == INT64_MAX)
    fail(EINLOOM_ERROR_MEMORY,
         "a sparse tensor would have too many entries to count");
  if (bits == 32 && count > INT32_MAX)
    fail(EINLOOM_ERROR_VALUE, "a sparse tensor would have to count to ", count,
         ", but its 32-bit indices stop at ", INT32_MAX,
         ": use 64-bit indices");
}

IndexArray IndexArray::allocate(int64_t size, int bits) {
  return {allocateMemory(size, bits / 8), size, 1, bits, false};
}

IndexArray IndexArray::copy(int newBits) const {
  return withIndexType(bits, [&]<typename Index>(Index) {
    return tabulate(size, newBits, 1,
                    [from = as<Index>(), step = stride](int64_t i) {
                      return from[i * step];
                    });
  });
}

IndexArray IndexArray::contiguous(int newBits) const {
  return !*this || (stride == 1 && bits == newBits) ? *this : copy(newBits);
}

IndexArray progression(int64_t size, int bits, int64_t first, int64_t step) {
  return tabulate(size, bits, 1, [=](int64_t i) { return first + i * step; });
}

IndexArray gather(const IndexArray &array, const IndexArray &at) {
  if (!array || !at)
    return array ? array : at;
  IndexArray from = array.contiguous(at.bits);
  IndexArray places = at.contiguous(at.bits);
  IndexArray result = IndexArray::allocate(at.size, at.bits);
  forRanges(at.size, 4, [&](int64_t begin, int64_t end) {
    withIndexType(at.bits, [&]<typename Index>(Index) {
      const Index *source = from.as<Index>(), *place = places.as<Index>();
      Index *out = result.as<Index>();
      for (int64_t i = begin; i < end; ++i)
        out[i] = place[i] < 0 ? -1 : source[place[i]];
    });
  });
  return result;
}

IndexArray startsOf(const IndexArray &sorted, int64_t limit) {
  IndexArray starts =
      IndexArray::allocate(saturatingAdd(limit, 1), sorted.bits);
  int64_t cyclesEach = 4 + sorted.size / (limit + 1);
  forRanges(limit + 1, cyclesEach, [&](int64_t begin, int64_t end) {
    auto startOf = [&](int64_t value) {
      return firstWhere(0, sorted.size,
                        [&](int64_t i) { return sorted[i] >= value; });
    };
    int64_t first = startOf(begin), last = startOf(end);
    withIndexType(sorted.bits, [&]<typename Index>(Index) {
      // Neither loop branches on the data. Going backwards, the first place of
      // each value is written last, and a missing value takes its successor's.
      const Index *values = sorted.as<Index>();
      Index *out = starts.as<Index>();
      std::fill(out + begin, out + end, last);
      for (int64_t i = last, stride = sorted.stride; i-- > first;)
        out[values[i * stride]] = static_cast<Index>(i);
      auto least = static_cast<Index>(last);
      for (int64_t value = end; value-- > begin;)
        out[value] = least = std::min(least, out[value]);
    });
  });
  return starts;
}

IndexArray parentsOf(const IndexArray &positions) {
  int64_t count = positions[positions.size - 1];
  IndexArray parents = IndexArray::allocate(count, positions.bits);
  forRanges(count, 2, [&](int64_t begin, int64_t end) {
    int64_t parent = firstWhere(0, positions.size - 1, [&](int64_t p) {
      return positions[p + 1] > begin;
    });
    withIndexType(positions.bits, [&]<typename Index>(Index) {
      const Index *position = positions.as<Index>();
      Index *out = parents.as<Index>();
      for (int64_t i = begin; i < end; ++parent) {
        int64_t stop = std::min<int64_t>(end, position[parent + 1]);
        std::fill(out + i, out + stop, parent);
        i = stop;
      }
    });
  });
  return parents;
}

IndexArray endsOf(const IndexArray &positions) {
  int64_t count = positions[positions.size - 1];
  IndexArray ends =
      progression(count / positions.bits + 1, positions.bits, 0, 0);
  for (int64_t parent = 1; parent < positions.size; ++parent)
    if (int64_t last = positions[parent] - 1; last >= 0)
      ends.as<uint8_t>()[last / 8] |= 1 << last % 8;
  return ends;
}

} // namespace einloom::runtime
