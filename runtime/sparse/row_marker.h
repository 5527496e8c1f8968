// Finds a row of a product by marking its columns in a bitmap, and reading them
// back in order. Further bitmaps mark the words in use, so a short row does not
// pay for a wide matrix.
#ifndef EINLOOM_RUNTIME_SPARSE_ROW_MARKER_H
#define EINLOOM_RUNTIME_SPARSE_ROW_MARKER_H

#include "runtime/memory/block.h"
#include "runtime/sparse/matrix.h"

#include <algorithm>
#include <bit>

namespace einloom::runtime::bitmaps {

using Word = uint64_t;
inline constexpr int kWordShift = 6;

constexpr Word bitOf(Word place) { return Word{1} << (place & 63); }

// With three bitmaps, a word of the last stands for 262,144 columns.
inline constexpr int kMaxDepth = 3;

// The rows of the right side are read at random, this far ahead.
inline constexpr int64_t kPrefetchDistance = 6;

// The columns of a row that lie in one word of a bitmap.
struct Run {
  Word number, bits;
};

// The rows of a matrix as runs, each list where the row's columns would begin.
template <typename Index>
class Runs {
public:
  // Banded and blocked matrices have several columns to a run.
  static bool repay(Matrix<Index> matrix) {
    int64_t runs = 0;
    for (int64_t i = 1; i < matrix.entries; ++i)
      runs += (matrix.columns[i] ^ matrix.columns[i - 1]) >> kWordShift != 0;
    return 3 * runs < matrix.entries;
  }

  Runs(Matrix<Index> matrix, int64_t rows)
      : positions(matrix.positions),
        memory(allocateMemory(matrix.entries, sizeof(Run))),
        counts(tabulate(rows, 8 * sizeof(Index),
                        4 * (1 + matrix.entries / rows), [&](int64_t i) {
                          Run *run = first(i);
                          for (Word number = -1; Word column : matrix.row(i)) {
                            if (column >> kWordShift != number)
                              *run++ = {number = column >> kWordShift, 0};
                            run[-1].bits |= bitOf(column);
                          }
                          return run - first(i);
                        })) {}

  std::span<const Run> row(int64_t i) const {
    return {first(i), first(i) + counts.as<Index>()[i]};
  }

private:
  Run *first(int64_t i) const {
    return static_cast<Run *>(memory.get()) + positions[i];
  }

  const Index *positions;
  const Memory memory;
  const IndexArray counts;
};

// Lists the bits of these words, none of which is zero, and clears them.
template <typename Index>
Index *drain(std::span<const Index> used, Word *words, Index *out) {
  auto load = [&](int64_t i) { return std::pair(used[i], words[used[i]]); };
  inBatches<4>(0, std::ssize(used), load, [&](int64_t, auto loaded) {
    auto [number, word] = loaded;
    words[number] = 0;
    Word rest = word & (word - 1);
    Index base = number << kWordShift;
    // Most words of a scattered row have one bit or two: no branch for those.
    out[rest != 0] = base + (std::countr_zero(rest) & 63);
    out[0] = base + std::countr_zero(word);
    out += 1 + (rest != 0);
    while (rest &= rest - 1)
      *out++ = base + std::countr_zero(rest);
  });
  return out;
}

// One thread's means of finding rows. The bitmaps are clear between rows.
template <typename Index>
class RowMarker {
public:
  // It does without bitmaps that have more words than the product has `terms`.
  RowMarker(Matrix<Index> left, Matrix<Index> right, const Runs<Index> *runs,
            int64_t width, int64_t terms)
      : left(left), right(right), runs(runs) {
    bool useBitmaps = width >> kWordShift <= terms;
    for (int depth = 0; useBitmaps && depth < kMaxDepth; ++depth) {
      width = (width >> kWordShift) + 1;
      bitmaps[depth].resize(width);
      used[depth].resize(width + 1);
    }
  }

  // Writes the columns of a row, and returns their end. It and the rows around
  // it have this many terms on average.
  Index *find(int64_t row, int64_t terms, Index *out) {
    if (left.row(row).empty())
      return out;
    if (left.row(row).size() == 1)
      return std::ranges::copy(right.row(left.row(row)[0]), out).out;
    // The last bitmap in use is scanned whole, which the terms must repay.
    auto repays = [&](int depth) {
      return !bitmaps[depth].empty() &&
             std::ssize(bitmaps[depth]) <= 2 * terms + 16;
    };
    if (repays(0))
      return findByBitmaps<1>(row, out);
    if (repays(1))
      return findByBitmaps<2>(row, out);
    return repays(2) ? findByBitmaps<3>(row, out) : findBySorting(row, out);
  }

private:
  std::span<const Index> termsOf(int64_t entry) const {
    if (entry + 2 * kPrefetchDistance < left.entries) {
      const Index *ahead = left.columns + entry + kPrefetchDistance;
      __builtin_prefetch(right.positions + ahead[kPrefetchDistance]);
      const Index *columns = right.columns + right.positions[ahead[0]];
      __builtin_prefetch(columns);
      __builtin_prefetch(reinterpret_cast<const char *>(columns) + kAlignment);
    }
    return right.row(left.columns[entry]);
  }

  template <int Depth>
  Index *findByBitmaps(int64_t row, Index *out) {
    std::array<Word *, Depth> words;
    for (int depth = 0; depth < Depth; ++depth)
      words[depth] = bitmaps[depth].data();
    auto mark = [&](Word number, Word bits) {
      words[0][number] |= bits;
      for (int depth = 1; depth < Depth; ++depth, number >>= kWordShift)
        words[depth][number >> kWordShift] |= bitOf(number);
    };
    for (int64_t k = left.positions[row], end = left.positions[row + 1];
         k < end; ++k) {
      if (runs)
        for (Run run : runs->row(left.columns[k]))
          mark(run.number, run.bits);
      else
        for (Word column : termsOf(k))
          mark(column >> kWordShift, bitOf(column));
    }

    Index *end = used[Depth - 1].data();
    inBatches<4>(
        0, std::ssize(bitmaps[Depth - 1]),
        [&](int64_t i) { return words[Depth - 1][i]; },
        [&](int64_t i, Word word) {
          *end = static_cast<Index>(i);
          end += word != 0;
        });
    for (int depth = Depth - 1; depth >= 0; --depth)
      end = drain<Index>({used[depth].data(), end}, words[depth],
                         depth > 0 ? used[depth - 1].data() : out);
    return end;
  }

  [[gnu::noinline]] Index *findBySorting(int64_t row, Index *out) {
    few.clear();
    for (int64_t k = left.positions[row]; k < left.positions[row + 1]; ++k)
      for (Index column : termsOf(k))
        few.push_back(column);
    std::sort(few.begin(), few.end());
    return std::unique_copy(few.begin(), few.end(), out);
  }

  const Matrix<Index> left, right;
  const Runs<Index> *runs; // those of `right`, or null
  std::array<std::vector<Word>, kMaxDepth> bitmaps;
  std::array<std::vector<Index>, kMaxDepth> used; // their nonzero words
  std::vector<int64_t> few;
};

} // namespace einloom::runtime::bitmaps

#endif
