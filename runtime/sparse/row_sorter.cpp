// Short rows cost their mispredicted ends more than their terms. So each stage
// is one loop over all the rows, and only the choice of a network depends on a
// row's length.
//
//   list 5 9 2 5 | 7 1  =>  sort 2 5 -1 9 | 1 7  =>  pack 2 5 9 1 7
#include "runtime/sparse/row_sorter.h"

#ifdef __x86_64__

#include "runtime/memory/scratch.h"
#include "runtime/sparse/lanes.h"

#include <algorithm>

// NOLINTBEGIN(portability-simd-intrinsics): other CPUs mark rows in bitmaps.
namespace einloom::runtime {
namespace {

using namespace lanes;

// This many vectors are sorted in registers. Longer rows merge such blocks.
constexpr int kBlock = 8;
constexpr int64_t kBlockKeys = int64_t{kBlock} * kLanes;

// Rows of the right side are copied this many columns at a time: mostly once.
constexpr int64_t kCopied = int64_t{2} * kLanes;

// Writes sorted keys with -1 for each repeat, and returns how many others are
// not -1.
[[gnu::always_inline]] EINLOOM_AVX2 inline int64_t
storeDistinct(const Vector *keys, int64_t vectors, int32_t *to) {
  int64_t count = vectors * kLanes;
  Vector before = splat(-1);
  for (int64_t i = 0; i < vectors; ++i) {
    Vector marked =
        keys[i] | _mm256_cmpeq_epi32(keys[i], predecessors(before, keys[i]));
    before = keys[i];
    store(to + i * kLanes, marked);
    count -= std::popcount(setOf(marked));
  }
  return count;
}

// Sorts `count` keys, which end in the last of `Count` vectors. The rest of
// that vector becomes -1, and so do repeats. Returns how many keys are left.
template <int Count>
EINLOOM_AVX2 int64_t sortShort(const int32_t *from, int64_t count,
                               int32_t *to) {
  Vector keys[Count];
  for (int64_t i = 0; i < Count; ++i)
    keys[i] = load(from + i * kLanes);
  keys[Count - 1] |= ~firstLanes(count - int64_t{Count - 1} * kLanes);
  sortVectors<Count>(keys);
  return storeDistinct(keys, Count, to);
}

// The same for any count, with the network's longer steps in memory.
EINLOOM_AVX2 int64_t sortLong(const int32_t *from, int64_t count, int32_t *to) {
  int64_t vectors = (count + kBlockKeys - 1) / kBlockKeys * kBlock;
  Scratch scratch(vectors * sizeof(Vector));
  auto *keys = static_cast<Vector *>(scratch.data());
  for (int64_t first = 0; first < vectors; first += kBlock) {
    Vector block[kBlock];
    for (int64_t i = 0, at = first * kLanes; i < kBlock; ++i, at += kLanes)
      block[i] = load(from + at) | ~firstLanes(count - at);
    sortVectors<kBlock>(block);
    std::ranges::copy(block, keys + first);
  }
  for (int64_t half = kBlock; half < vectors; half *= 2) {
    for (int64_t first = half; first < vectors; first = (first + kBlock) | half)
      for (int64_t i = first; i < first + kBlock; ++i) {
        keys[i] = reversed(keys[i]);
        order(keys[i ^ (2 * half - 1)], keys[i]);
      }
    for (int64_t step = half / 2; step >= kBlock; step /= 2)
      for (int64_t first = step; first < vectors;
           first = (first + kBlock) | step)
        for (int64_t i = first; i < first + kBlock; ++i)
          order(keys[i - step], keys[i]);
    for (int64_t first = 0; first < vectors; first += kBlock)
      sortBitonic<kBlock>(keys + first);
  }
  return storeDistinct(keys, vectors, to);
}

// For each number of vectors, from 1.
constexpr std::array kSorts = {sortShort<1>, sortShort<2>, sortShort<3>,
                               sortShort<4>, sortShort<5>, sortShort<6>,
                               sortShort<7>, sortShort<8>, sortLong};

// Lists the terms of these entries of the left side, and where each entry's
// begin, and then their end. It may write kCopied terms too many.
template <typename Index>
EINLOOM_AVX2 void listTerms(std::span<const Index> entries, Matrix<Index> right,
                            int32_t *__restrict starts,
                            int32_t *__restrict terms) {
  int32_t total = 0;
  for (int32_t *start = starts; Index k : entries) {
    std::span<const Index> row = right.row(k);
    __builtin_prefetch(row.data());
    __builtin_prefetch(row.data() + kCopied - 1);
    *start++ = total;
    total += static_cast<int32_t>(row.size());
  }
  starts[entries.size()] = total;

  for (Index k : entries) {
    int64_t from = right.positions[k], end = right.positions[k + 1];
    int32_t *to = terms;
    terms += end - from;
    if (end + kCopied > right.entries) {
      std::copy(right.columns + from, right.columns + end, to);
      continue;
    }
    do {
      for (int64_t i = 0; i < kCopied; ++i)
        *to++ = static_cast<int32_t>(right.columns[from++]);
    } while (from < end);
  }
}

// Copies the `kept` keys that are not -1.
template <typename Index>
EINLOOM_AVX2 void pack(const int32_t *keys, int64_t kept, Index *out) {
  for (Index *end = out + kept; out < end; keys += kLanes) {
    unsigned set = setOf(~load(keys));
    std::array<int32_t, kLanes> packed;
    store(packed.data(), compressed(load(keys), set));
    if (end - out >= kLanes)
      std::ranges::copy(packed, out);
    else
      std::copy_n(packed.begin(), end - out, out);
    out += std::popcount(set);
  }
}

} // namespace

template <typename Index>
int64_t sortRows(Matrix<Index> left, Matrix<Index> right, Chunk rows,
                 int64_t terms, Index *out, Index *lengths) {
  std::span<const Index> entries = left.rows(rows.begin, rows.end);
  int64_t count = rows.end - rows.begin, room = terms + kBlockKeys;
  Scratch scratch((2 * room + 2 * (count + 1) + entries.size() + 1) *
                  sizeof(int32_t));
  auto *listed = static_cast<int32_t *>(scratch.data());
  int32_t *sorted = listed + room, *rowStarts = sorted + room;
  int32_t *filled = rowStarts + count + 1, *entryStarts = filled + count + 1;
  listTerms(entries, right, entryStarts, listed);

  const Index *positions = left.positions + rows.begin;
  for (int64_t i = 0, first = positions[0]; i <= count; ++i)
    rowStarts[i] = entryStarts[positions[i] - first];
  int32_t *filledEnd = filled;
  inBatches<8>(
      0, count, [&](int64_t i) { return rowStarts[i] != rowStarts[i + 1]; },
      [&](int64_t i, bool hasTerms) {
        *filledEnd = static_cast<int32_t>(i);
        filledEnd += hasTerms;
      });

  // What a row writes past its end, the next overwrites.
  int64_t kept = 0;
  std::fill_n(lengths + rows.begin, count, 0);
  for (int64_t i : std::span(filled, filledEnd)) {
    int64_t start = rowStarts[i], length = rowStarts[i + 1] - start;
    auto sort = kSorts[std::min<uint64_t>(length - 1, kBlockKeys) / kLanes];
    // One row of the right side is in order. For a short one, asking costs
    // more.
    if (length > kBlockKeys && positions[i + 1] - positions[i] == 1)
      std::copy_n(listed + start, length, sorted + start);
    else
      length = sort(listed + start, length, sorted + start);
    lengths[rows.begin + i] = static_cast<Index>(length);
    kept += length;
  }
  pack(sorted, kept, out);
  return kept;
}

template int64_t sortRows(Matrix<int32_t>, Matrix<int32_t>, Chunk, int64_t,
                          int32_t *, int32_t *);
template int64_t sortRows(Matrix<int64_t>, Matrix<int64_t>, Chunk, int64_t,
                          int64_t *, int64_t *);

} // namespace einloom::runtime
// NOLINTEND(portability-simd-intrinsics)

#endif
