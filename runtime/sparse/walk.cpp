// The next row is the one with the greatest share of its columns in a model of
// the cache. Each column tells its rows when it enters that, but only the first
// few times, so the search takes time in proportion to the entries.

#include "runtime/sparse/walk.h"

#include "runtime/executor/parallel.h"
#include "runtime/support/error.h"

#include <algorithm>
#include <numeric>

namespace einloom::runtime {
namespace {

using Numbers = std::vector<int32_t>;

// The search takes 40 to 80 ns for an entry, on one thread. A thread gathers
// this much in a little longer.
constexpr int64_t kBytesPerThread = 8192;

// More would take many seconds.
constexpr int64_t kMaxEntries = int64_t{1} << 27;

// The gathered rows that a second cache holds, at up to a kilobyte each.
constexpr int32_t kCachedRows = 500;

constexpr int kMaxNotices = 3, kShares = 8;

// A walk may miss at most this share of what the stored order does.
constexpr double kMaxMisses = 0.8;

// No search is made that would have to use each fetched row more often.
constexpr int64_t kBestReuse = 8;

// First in, first out.
class CacheModel {
public:
  explicit CacheModel(int64_t columns) : entered(columns, -kCachedRows - 1) {}

  bool isRecent(int32_t time) const { return misses - time <= kCachedRows; }

  // Whether `column` had to be fetched.
  bool touch(int64_t column) {
    if (isRecent(entered[column]))
      return false;
    entered[column] = ++misses;
    return true;
  }

  int32_t misses = 0; // which is also the clock

private:
  Numbers entered;
};

class Search {
public:
  explicit Search(const Pattern &pattern)
      : positions(pattern.arrays[1].positions),
        coordinates(pattern.arrays[1].coordinates), rows(pattern.nodeCount(0)),
        columns(pattern.sizeOf(1)) {}

  IndexArray run() {
    CacheModel stored(columns);
    for (int64_t entry = 0; entry < coordinates.size; ++entry)
      stored.touch(coordinates[entry]);
    // A row that is out of turn misses once more, for its result.
    auto allowed = static_cast<int64_t>(kMaxMisses * stored.misses) - rows;
    if (allowed <= std::min(columns, coordinates.size / kBestReuse))
      return {};

    listRowsOfColumns();
    states.resize(rows);
    CacheModel cache(columns);
    std::vector<uint8_t> notices(columns);
    Numbers order(rows);
    for (int32_t &row : order) {
      row = takeNext(cache);
      for (int64_t entry = positions[row]; entry < positions[row + 1]; ++entry)
        if (int64_t column = coordinates[entry];
            cache.touch(column) && notices[column] < kMaxNotices) {
          ++notices[column];
          notify(column, cache);
        }
      if (cache.misses > allowed)
        return {};
    }
    return layOut(order);
  }

private:
  struct RowState {
    int32_t hits = 0, time = 0;
    bool isTaken = false;
  };

  int64_t lengthOf(int64_t row) const {
    return positions[row + 1] - positions[row];
  }

  void listRowsOfColumns() {
    starts.resize(columns + 2);
    for (int64_t entry = 0; entry < coordinates.size; ++entry)
      ++starts[coordinates[entry] + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    readers.resize(coordinates.size);
    for (int32_t row = 0; row < rows; ++row)
      for (int64_t entry = positions[row]; entry < positions[row + 1]; ++entry)
        readers[starts[coordinates[entry] + 1]++] = row;
  }

  void notify(int64_t column, const CacheModel &cache) {
    for (int32_t i = starts[column]; i < starts[column + 1]; ++i) {
      RowState &state = states[readers[i]];
      if (state.isTaken)
        continue;
      state.hits = cache.isRecent(state.time) ? state.hits + 1 : 1;
      state.time = cache.misses;
      int64_t share = int64_t{state.hits} * kShares / lengthOf(readers[i]);
      waiting[std::min<int64_t>(share, kShares)].push_back(readers[i]);
    }
  }

  // The latest of the best rows, or else the first that is left.
  int32_t takeNext(const CacheModel &cache) {
    for (int share = kShares; share >= 0; --share)
      for (Numbers &stack = waiting[share]; !stack.empty();) {
        int32_t row = stack.back();
        stack.pop_back();
        if (cache.isRecent(states[row].time) &&
            !std::exchange(states[row].isTaken, true))
          return row;
      }
    while (std::exchange(states[firstLeft].isTaken, true))
      ++firstLeft;
    return firstLeft;
  }

  IndexArray layOut(const Numbers &order) const {
    int64_t origin = LOOM_STEP_FIELDS * (rows + 1), place = origin;
    IndexArray walk = IndexArray::allocate(
        origin + coordinates.size + LOOM_WALK_PADDING, positions.bits);
    for (int64_t step = 0; step <= rows; ++step) {
      int32_t row = order[std::min(step, rows - 1)];
      walk.set(LOOM_STEP_FIELDS * step + LOOM_STEP_ROW, row);
      walk.set(LOOM_STEP_FIELDS * step + LOOM_STEP_ENTRY, positions[row]);
      walk.set(LOOM_STEP_FIELDS * step + LOOM_STEP_PLACE, place);
      for (int64_t i = 0; step < rows && i < lengthOf(row); ++i)
        walk.set(place++, coordinates[positions[row] + i]);
    }
    while (place < walk.size)
      walk.set(place++, 0);
    return walk;
  }

  const IndexArray &positions, &coordinates;
  const int64_t rows, columns;
  Numbers starts, readers; // the transpose
  std::vector<RowState> states;
  std::array<Numbers, kShares + 1> waiting; // by the share that is cached
  int32_t firstLeft = 0;
};

} // namespace

bool repaysWalk(int64_t bytes) {
  return bytes >= kBytesPerThread * availableThreads();
}

IndexArray findWalk(const Pattern &pattern) {
  if (pattern.levelCount() < 2 ||
      pattern.format.levels[1].kind != EINLOOM_LEVEL_COMPRESSED)
    return {};
  int64_t entries = pattern.nodeCount(1);
  if (entries > kMaxEntries ||
      entries <= std::max(pattern.nodeCount(0), pattern.sizeOf(1)))
    return {};
  try {
    return Search(pattern).run();
  } catch (const std::bad_alloc &) {
    return {};
  } catch (const Error &) {
    return {};
  }
}

} // namespace einloom::runtime
