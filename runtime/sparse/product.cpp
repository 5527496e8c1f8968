// A row of the product is the union of some rows of the right side. Its columns
// are marked in a bitmap and read back in order, so nothing is sorted. Further
// bitmaps mark the words in use, so a short row does not pay for a wide matrix.
#include "runtime/sparse/product.h"

#include "runtime/executor/parallel.h"
#include "runtime/sparse/wide.h"
#include "runtime/support/error.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace einloom::runtime {
namespace {

using Word = uint64_t;
constexpr int kWordShift = 6;

// With three bitmaps, a word of the last stands for 262,144 columns.
constexpr int kMaxDepth = 3;

constexpr int64_t kCyclesPerTerm = 8, kCyclesPerRow = 30;

// Rows are written in one pass, to room for the most that they could hold, and
// then packed. If that room is more than this, they are counted first.
constexpr int64_t kMaxUncountedBytes = int64_t{512} << 20;

// The rows of the right side are read at random, this far ahead.
constexpr int64_t kPrefetchDistance = 6;

template <typename Index>
struct Matrix {
  explicit Matrix(const Pattern &pattern)
      : positions(pattern.arrays[1].positions.as<Index>()),
        columns(pattern.arrays[1].coordinates.as<Index>()),
        entries(pattern.entryCount()) {}

  std::span<const Index> row(int64_t i) const {
    return {columns + positions[i], columns + positions[i + 1]};
  }

  const Index *positions, *columns;
  int64_t entries;
};

// Lists the bits of these words, none of which is zero, and clears them.
template <typename Index>
Index *drain(std::span<const Index> used, Word *words, Index *out) {
  for (Index number : used) {
    Word word = std::exchange(words[number], 0), rest = word & (word - 1);
    Index base = number << kWordShift;
    // Most words of a scattered row have one bit or two: no branch for those.
    out[rest != 0] = base + (std::countr_zero(rest) & 63);
    out[0] = base + std::countr_zero(word);
    out += 1 + (rest != 0);
    while (rest &= rest - 1)
      *out++ = base + std::countr_zero(rest);
  }
  return out;
}

// One thread's means of finding rows. The bitmaps are clear between rows.
template <typename Index>
class RowFinder {
public:
  // Without `useBitmaps`, it takes no memory in proportion to the width.
  RowFinder(Matrix<Index> left, Matrix<Index> right, int64_t width,
            bool useBitmaps)
      : left(left), right(right) {
    for (int depth = 0; useBitmaps && depth < kMaxDepth; ++depth) {
      width = (width >> kWordShift) + 1;
      bitmaps[depth].resize(width);
      used[depth].resize(width + 1);
    }
  }

  // Writes the columns of a row that has this many terms, and returns the end.
  Index *find(int64_t row, int64_t terms, Index *out) {
    if (terms == 0)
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
      __builtin_prefetch(right.columns + right.positions[ahead[0]]);
    }
    return right.row(left.columns[entry]);
  }

  template <int Depth>
  Index *findByBitmaps(int64_t row, Index *out) {
    std::array<Word *, Depth> words;
    for (int depth = 0; depth < Depth; ++depth)
      words[depth] = bitmaps[depth].data();
    for (int64_t k = left.positions[row]; k < left.positions[row + 1]; ++k)
      for (Word place : termsOf(k))
        for (int depth = 0; depth < Depth; ++depth, place >>= kWordShift)
          words[depth][place >> kWordShift] |= Word{1} << (place & 63);

    Index *end = used[Depth - 1].data();
    for (int64_t i = 0, count = std::ssize(bitmaps[Depth - 1]); i < count;
         ++i) {
      *end = static_cast<Index>(i);
      end += words[Depth - 1][i] != 0;
    }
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
  std::array<std::vector<Word>, kMaxDepth> bitmaps;
  std::array<std::vector<Index>, kMaxDepth> used; // their nonzero words
  std::vector<int64_t> few;
};

template <typename Index>
class Product {
  static constexpr int kBits = 8 * sizeof(Index);

public:
  Product(const Pattern &left, const Pattern &right)
      : left(left), right(right), rows(left.sizeOf(0)), width(right.sizeOf(1)),
        termsBefore(countTerms()),
        chunks(Chunks::balanced(rows,
                                [&](int64_t row) {
                                  return termsBefore[row] * kCyclesPerTerm +
                                         row * kCyclesPerRow;
                                })),
        positions(IndexArray::allocate(rows + 1, kBits)) {}

  LevelArrays run() const {
    std::vector<int64_t> room = chunks.offsets([&](Chunk chunk) {
      int64_t most = 0;
      for (int64_t row = chunk.begin; row < chunk.end; ++row)
        most += mostIn(row);
      return most;
    });
    if (room.back() > kMaxUncountedBytes / (kBits / 8))
      room = findRows(nullptr, {});
    checkFits(room.back(), kBits);
    IndexArray loose = IndexArray::allocate(room.back(), kBits);
    std::vector<int64_t> offsets = findRows(loose.as<Index>(), room);

    bool isTight = offsets.back() == room.back();
    IndexArray columns =
        isTight ? loose : IndexArray::allocate(offsets.back(), kBits);
    positions.set(0, 0);
    chunks.forEach([&](Chunk chunk) {
      int64_t begin = offsets[chunk.number], end = offsets[chunk.number + 1];
      for (int64_t row = chunk.begin; row < chunk.end; ++row)
        positions.as<Index>()[row + 1] += static_cast<Index>(begin);
      if (!isTight)
        std::copy_n(loose.as<Index>() + room[chunk.number], end - begin,
                    columns.as<Index>() + begin);
    });
    return {positions, columns};
  }

private:
  // For each row, how many multiplications the rows before it take.
  IndexArray countTerms() const {
    IndexArray sums = IndexArray::allocate(rows + 1, 64);
    auto *terms = sums.as<int64_t>();
    terms[0] = 0;
    Chunks::balanced(rows, [&](int64_t row) {
      return 3 * int64_t{left.positions[row]} + 10 * row;
    }).forEach([&](Chunk chunk) {
      for (int64_t row = chunk.begin; row < chunk.end; ++row) {
        int64_t count = 0;
        for (Index k : left.row(row))
          count += std::ssize(right.row(k));
        terms[row + 1] = count;
      }
    });
    std::partial_sum(terms, terms + rows + 1, terms);
    return sums;
  }

  int64_t termsIn(int64_t row) const {
    return termsBefore.as<int64_t>()[row + 1] - termsBefore.as<int64_t>()[row];
  }
  int64_t mostIn(int64_t row) const { return std::min(termsIn(row), width); }

  // Writes each chunk's rows to `out` at its place in `room`, or only counts
  // them if `out` is null. Returns how many entries precede each chunk.
  std::vector<int64_t> findRows(Index *out, Sizes room) const {
    std::vector<int64_t> offsets(chunks.size() + 1);
    std::atomic<int64_t> next = 0;
    int64_t threads = std::min<int64_t>(availableThreads(), chunks.size());
    // Each thread makes its bitmaps once, and takes chunks while any are left.
    forRanges(threads, chunks.cost() / threads, [&](int64_t, int64_t) {
      if (next >= chunks.size())
        return;
      RowFinder<Index> finder(left, right, width,
                              width >> kWordShift <= termsBefore[rows]);
      for (int64_t i; (i = next++) < chunks.size();)
        offsets[i + 1] =
            findChunk(finder, chunks[i], out ? out + room[i] : nullptr);
    });
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    return offsets;
  }

  // Leaves positions that count from the chunk's start, and returns the last.
  int64_t findChunk(RowFinder<Index> &finder, Chunk chunk, Index *out) const {
    IndexArray discarded;
    if (!out) {
      int64_t most = 0;
      for (int64_t row = chunk.begin; row < chunk.end; ++row)
        most = std::max(most, mostIn(row));
      discarded = IndexArray::allocate(most, kBits);
    }
    return runWide([&] {
      int64_t count = 0;
      for (int64_t row = chunk.begin; row < chunk.end; ++row) {
        Index *begin = out ? out + count : discarded.as<Index>();
        count += finder.find(row, termsIn(row), begin) - begin;
        positions.as<Index>()[row + 1] = static_cast<Index>(count);
      }
      return count;
    });
  }

  const Matrix<Index> left, right;
  const int64_t rows, width;
  const IndexArray termsBefore;
  const Chunks chunks;
  const IndexArray positions;
};

bool isRowsOfColumns(const Format &format) {
  return format.rank == 2 && format.levels.size() == 2 &&
         format.levels[0].kind == EINLOOM_LEVEL_DENSE &&
         format.levels[1].kind == EINLOOM_LEVEL_COMPRESSED;
}

} // namespace

PatternRef product(const Format &format, Sizes shape, const Pattern &left,
                   const Pattern &right) {
  for (const Format *each : {&format, &left.format, &right.format})
    if (!isRowsOfColumns(*each))
      fail(EINLOOM_ERROR_INTERNAL, "a sparse product cannot use the format ",
           describe(*each));
  if (left.sizeOf(1) != right.sizeOf(0) ||
      format.levelSizes(shape) != std::vector{left.sizeOf(0), right.sizeOf(1)})
    fail(EINLOOM_ERROR_VALUE, "sparse matrices of shapes ",
         describe(left.shape), " and ", describe(right.shape),
         " have no product of shape ", describe(shape));
  int bits = std::max(
      {format.indexBits, left.format.indexBits, right.format.indexBits});
  PatternRef a = left.withIndexBits(bits), b = right.withIndexBits(bits);
  LevelArrays columns = withIndexType(bits, [&]<typename Index>(Index) {
    return Product<Index>(*a, *b).run();
  });
  return Pattern::create(format, shape, {{}, columns});
}

} // namespace einloom::runtime
