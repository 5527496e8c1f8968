// A row of the product is the union of some rows of the right side, whose
// entries are its terms. Rows go in groups, and each group is found in one of
// two ways: scattered terms are sorted, and crowded ones are marked in bitmaps.
#include "runtime/sparse/product.h"

#include "runtime/executor/parallel.h"
#include "runtime/memory/scratch.h"
#include "runtime/sparse/row_marker.h"
#include "runtime/sparse/row_sorter.h"
#include "runtime/sparse/wide.h"
#include "runtime/support/error.h"

#include <algorithm>
#include <numeric>
#include <optional>

namespace einloom::runtime {
namespace {

using bitmaps::RowMarker, bitmaps::Runs;

constexpr int64_t kCyclesPerTerm = 8, kCyclesPerRow = 20, kCyclesPerCut = 100;

// A group has about this many rows and entries of the left side together, or
// else terms. Its loops are then long, and its terms stay in a cache.
constexpr int64_t kStepsPerGroup = 320, kTermsPerGroup = 8192;

// Sorting takes longer for each term as rows grow, and marking takes less long
// as terms crowd into the words of a bitmap.
constexpr int64_t kMaxSortedTerms = 64 << 10;
constexpr int64_t kTermsAlwaysSorted = 64, kColumnsPerSortedTerm = 16;

// Rows are written in one pass, to room for the most that they could hold, and
// then packed. If that room is more than this, they are counted first.
constexpr int64_t kMaxUncountedBytes = int64_t{512} << 20;

// Finding the runs of a row costs about as much as using it this many times.
constexpr int64_t kUsesThatRepayRuns = 4;

template <typename Index>
class Product {
  static constexpr int kBits = 8 * sizeof(Index);

public:
  Product(const Pattern &left, const Pattern &right)
      : left(left), right(right), rows(left.sizeOf(0)), width(right.sizeOf(1)),
        firstRows(cutGroups(right.sizeOf(0))), groups(firstRows.size - 1),
        termsBefore(countTerms()),
        chunks(Chunks::balanced(groups,
                                [&](int64_t group) {
                                  return termsBefore[group] * kCyclesPerTerm +
                                         firstRows[group] * kCyclesPerRow;
                                })),
        positions(IndexArray::allocate(rows + 1, kBits)) {
    if (termsBefore[groups] > kUsesThatRepayRuns * right.entryCount() &&
        Runs<Index>::repay(this->right))
      runs.emplace(this->right, right.sizeOf(0));
  }

  LevelArrays run() const {
    std::vector<int64_t> room(chunks.size() + 1);
    for (int64_t i = 0; i < chunks.size(); ++i)
      for (int64_t group = chunks[i].begin; group < chunks[i].end; ++group)
        room[i + 1] += mostIn(group);
    std::partial_sum(room.begin(), room.end(), room.begin());
    if (room.back() > kMaxUncountedBytes / (kBits / 8))
      room = findRows(nullptr, {});
    checkFits(room.back(), kBits);
    IndexArray loose = IndexArray::allocate(room.back(), kBits);
    std::vector<int64_t> offsets = findRows(loose.as<Index>(), room);

    bool isPacked = offsets.back() == room.back();
    IndexArray columns =
        isPacked ? loose : IndexArray::allocate(offsets.back(), kBits);
    positions.set(0, 0);
    chunks.forEach([&](Chunk chunk) {
      int64_t i = chunk.number;
      Index *first = positions.as<Index>() + firstRows[chunk.begin] + 1;
      Index *end = positions.as<Index>() + firstRows[chunk.end] + 1;
      std::inclusive_scan(first, end, first, std::plus(),
                          static_cast<Index>(offsets[i]));
      if (!isPacked)
        std::copy_n(loose.as<Index>() + room[i], offsets[i + 1] - offsets[i],
                    columns.as<Index>() + offsets[i]);
    });
    return {positions, columns};
  }

private:
  // The first row of each group, and then the number of rows.
  IndexArray cutGroups(int64_t inner) const {
    int64_t steps = std::clamp<int64_t>(
        kTermsPerGroup / (right.entries / (inner + 1) + 1), 1, kStepsPerGroup);
    int64_t count = (left.entries + rows + steps - 1) / steps;
    return tabulate(count + 1, 64, kCyclesPerCut, [&](int64_t group) {
      return firstWhere(0, rows, [&](int64_t row) {
        return left.positions[row] + row >= group * steps;
      });
    });
  }

  Chunk rowsOf(int64_t group) const {
    return {group, firstRows[group], firstRows[group + 1]};
  }
  int64_t sizeOf(int64_t group) const {
    return firstRows[group + 1] - firstRows[group];
  }

  // For each group, how many terms those before it have.
  IndexArray countTerms() const {
    IndexArray sums = IndexArray::allocate(groups + 1, 64);
    auto *terms = sums.as<int64_t>();
    terms[0] = 0;
    forRanges(groups, 3 * left.entries / (groups + 1) + 1,
              [&](int64_t begin, int64_t end) {
                for (int64_t group = begin; group < end; ++group) {
                  int64_t count = 0;
                  for (Index k :
                       left.rows(firstRows[group], firstRows[group + 1]))
                    count += right.positions[k + 1] - right.positions[k];
                  terms[group + 1] = count;
                }
              });
    std::partial_sum(terms, terms + groups + 1, terms);
    return sums;
  }

  int64_t termsIn(int64_t group) const {
    return termsBefore[group + 1] - termsBefore[group];
  }
  int64_t mostIn(int64_t group) const {
    return std::min(termsIn(group), saturatingMultiply(sizeOf(group), width));
  }

  bool suitsSorting(int64_t group) const {
    int64_t terms = termsIn(group);
    return isWide() && !runs && width <= INT32_MAX &&
           terms <= kMaxSortedTerms &&
           terms <= sizeOf(group) * std::max(kTermsAlwaysSorted,
                                             width / kColumnsPerSortedTerm);
  }

  // Writes each chunk's rows to `out` at its place in `room`, or only counts
  // them if `out` is null. Returns how many entries precede each chunk.
  std::vector<int64_t> findRows(Index *out, Sizes room) const {
    std::vector<int64_t> offsets(chunks.size() + 1);
    std::atomic<int64_t> next = 0;
    int64_t threads = std::min<int64_t>(availableThreads(), chunks.size());
    // Each thread makes its bitmaps once, and takes chunks while any are left.
    forRanges(threads, chunks.cost() / threads, [&](int64_t, int64_t) {
      std::optional<RowMarker<Index>> marker;
      for (int64_t i; (i = next++) < chunks.size();)
        offsets[i + 1] =
            findChunk(marker, chunks[i], out ? out + room[i] : nullptr);
    });
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    return offsets;
  }

  // Leaves the rows' lengths in the place of their ends, and returns their sum.
  int64_t findChunk(std::optional<RowMarker<Index>> &marker, Chunk chunk,
                    Index *out) const {
    int64_t count = 0;
    for (int64_t group = chunk.begin; group < chunk.end; ++group) {
      Scratch discarded(out ? 0 : mostIn(group) * sizeof(Index));
      count +=
          findGroup(marker, group,
                    out ? out + count : static_cast<Index *>(discarded.data()));
    }
    return count;
  }

  int64_t findGroup(std::optional<RowMarker<Index>> &marker, int64_t group,
                    Index *out) const {
    Index *lengths = positions.as<Index>() + 1;
    if (termsIn(group) == 0) {
      std::fill_n(lengths + firstRows[group], sizeOf(group), 0);
      return 0;
    }
    if constexpr (kMayBeWide)
      if (suitsSorting(group))
        return sortRows(left, right, rowsOf(group), termsIn(group), out,
                        lengths);
    if (!marker)
      marker.emplace(left, right, runs ? &*runs : nullptr, width,
                     termsBefore[groups]);
    return runWide([&] {
      int64_t count = 0, terms = termsIn(group) / sizeOf(group);
      for (int64_t row = firstRows[group], end = firstRows[group + 1];
           row < end; ++row) {
        int64_t length = marker->find(row, terms, out + count) - (out + count);
        lengths[row] = static_cast<Index>(length);
        count += length;
      }
      return count;
    });
  }

  const Matrix<Index> left, right;
  const int64_t rows, width;
  const IndexArray firstRows;
  const int64_t groups;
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
