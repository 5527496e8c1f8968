// A row of the product is the union of some rows of the right side. Its columns
// are marked in a bitmap and read back in order, so nothing is sorted. Further
// bitmaps mark the words in use, so a short row does not pay for a wide matrix.
#include "runtime/sparse/product.h"

#include "runtime/executor/parallel.h"
#include "runtime/memory/block.h"
#include "runtime/sparse/wide.h"
#include "runtime/support/error.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <optional>

namespace einloom::runtime {
namespace {

using Word = uint64_t;
constexpr int kWordShift = 6;

constexpr Word bitOf(Word place) { return Word{1} << (place & 63); }

// With three bitmaps, a word of the last stands for 262,144 columns.
constexpr int kMaxDepth = 3;

constexpr int64_t kCyclesPerTerm = 8, kCyclesPerRow = 30;

// Rows are written in one pass, to room for the most that they could hold, and
// then packed. If that room is more than this, they are counted first.
constexpr int64_t kMaxUncountedBytes = int64_t{512} << 20;

// Finding the runs of a row costs about as much as using it this many times.
constexpr int64_t kUsesThatRepayRuns = 4;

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
class RowFinder {
public:
  // Without `useBitmaps`, it takes no memory in proportion to the width.
  RowFinder(Matrix<Index> left, Matrix<Index> right, const Runs<Index> *runs,
            int64_t width, bool useBitmaps)
      : left(left), right(right), runs(runs) {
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
        positions(IndexArray::allocate(rows + 1, kBits)) {
    if (termsBefore[rows] > kUsesThatRepayRuns * right.entryCount() &&
        Runs<Index>::repay(this->right))
      runs.emplace(this->right, right.sizeOf(0));
  }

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

    positions.set(0, 0);
    forRanges(
        chunks.size(), rows / chunks.size(), [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i)
            for (int64_t row = chunks[i].begin; row < chunks[i].end; ++row)
              positions.as<Index>()[row + 1] += static_cast<Index>(offsets[i]);
        });

    // Fresh pages cost more than moving rows in place, if that wastes little.
    bool inPlace = room.back() - offsets.back() <= offsets.back() / 8;
    IndexArray columns =
        inPlace ? loose : IndexArray::allocate(offsets.back(), kBits);
    columns.size = offsets.back();
    auto pack = [&](Chunk chunk) {
      int64_t i = chunk.number;
      std::memmove(columns.as<Index>() + offsets[i],
                   loose.as<Index>() + room[i],
                   (offsets[i + 1] - offsets[i]) * sizeof(Index));
    };
    if (inPlace)
      for (int64_t i = 0; i < chunks.size(); ++i)
        pack(chunks[i]);
    else
      chunks.forEach(pack);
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
      RowFinder<Index> finder(left, right, runs ? &*runs : nullptr, width,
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
  std::optional<Runs<Index>> runs;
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
