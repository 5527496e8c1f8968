// Both sides are lists of keys, cut into as many segments, and sorted within
// each. For CSR these are the columns and the rows. A format with several
// sparse levels has the row-major numbers of its points as keys instead.
//
// The first pass compares keys, without a branch on the outcome, and notes each
// step in a byte. The second replays the steps into arrays of the exact size.
#include "runtime/sparse/merge.h"

#include "runtime/memory/scratch.h"
#include "runtime/sparse/arrange.h"
#include "runtime/sparse/vector_merge.h"
#include "runtime/sparse/wide.h"

#include <algorithm>
#include <cstring>

namespace einloom::runtime {
namespace {

// A step has a bit for each side whose next key it takes.
constexpr uint8_t kLeft = 1, kRight = 2, kBoth = 3;

// The steps at the end of a segment are written this many at a time.
constexpr int64_t kTail = 32;

// Each comparison waits for the loads that the one before it chose.
constexpr int64_t kCyclesPerStep = 8, kCyclesPerSegment = 30;

// With fewer keys to a window, as in a very wide matrix, vectors gain nothing.
constexpr int64_t kKeysThatRepayAWindow = 24;

// Where any cut will do, segments have about this many keys of the longer side.
constexpr int64_t kKeysPerSegment = 4096;

struct Lists {
  IndexArray positions;
  IndexArray keys;
};

struct MergedLists : Lists {
  std::array<IndexArray, 2> sources;
};

template <typename Key>
uint8_t *compare(const Key *left, int64_t i, int64_t leftEnd, const Key *right,
                 int64_t j, int64_t rightEnd, uint8_t *step) {
  while (i < leftEnd && j < rightEnd) {
    bool takesLeft = left[i] <= right[j], takesRight = right[j] <= left[i];
    *step++ = takesLeft * kLeft + takesRight * kRight;
    i += takesLeft;
    j += takesRight;
  }
  uint8_t *end = step + (leftEnd - i) + (rightEnd - j);
  for (uint8_t side = i < leftEnd ? kLeft : kRight; step < end; step += kTail)
    std::memset(step, side, kTail);
  return end;
}

template <typename Key, typename Index>
class Merger {
  static constexpr bool kHasVectors = kMayBeWide && sizeof(Key) == 4;

public:
  Merger(const Lists &left, const Lists &right, int64_t width, Merge kind)
      : leftKeys(left.keys.as<Key>()), rightKeys(right.keys.as<Key>()),
        leftAt(left.positions.as<Index>()),
        rightAt(right.positions.as<Index>()), segments(left.positions.size - 1),
        width(std::max<int64_t>(width, 1)), kind(kind) {}

  MergedLists run() {
    constexpr int kBits = 8 * sizeof(Index);
    Chunks chunks = Chunks::balanced(segments, [&](int64_t segment) {
      return keysBefore(segment) * kCyclesPerStep + segment * kCyclesPerSegment;
    });
    Scratch scratch(keysBefore(segments) + chunks.size() * kTail);
    steps = static_cast<uint8_t *>(scratch.data());
    result.positions = IndexArray::allocate(segments + 1, kBits);
    result.positions.set(0, 0);
    std::vector<int64_t> offsets =
        chunks.offsets([&](Chunk chunk) { return record(chunk); });

    checkFits(offsets.back(), kBits);
    result.keys = IndexArray::allocate(offsets.back(), 8 * sizeof(Key));
    for (IndexArray &source : result.sources)
      source = IndexArray::allocate(offsets.back(), kBits);
    chunks.forEach([&](Chunk chunk) {
      replay(chunk, offsets[chunk.number], offsets[chunk.number + 1]);
    });
    return result;
  }

private:
  int64_t keysBefore(int64_t segment) const {
    return int64_t{leftAt[segment]} + rightAt[segment];
  }

  uint8_t *stepsOf(Chunk chunk) const {
    return steps + keysBefore(chunk.begin) + chunk.number * kTail;
  }

  VectorMerge vectors() const
    requires kHasVectors
  {
    return {{leftAt, rightAt}, {leftKeys, rightKeys}, width, kind};
  }

  bool suitsVectors() const
    requires kHasVectors
  {
    return isWide() && keysBefore(segments) * vectors().segmentsPerWindow() >=
                           segments * kKeysThatRepayAWindow;
  }

  // Leaves positions that count from the chunk's start, and returns the last.
  int64_t record(Chunk chunk) const {
    Index *positions = result.positions.template as<Index>();
    if constexpr (kHasVectors)
      if (suitsVectors())
        return vectors().record(chunk, stepsOf(chunk), positions);
    uint8_t *first = stepsOf(chunk), *step = first;
    int64_t kept = 0;
    for (int64_t s = chunk.begin; s < chunk.end; ++s) {
      step = compare(leftKeys, leftAt[s], leftAt[s + 1], rightKeys, rightAt[s],
                     rightAt[s + 1], step);
      int64_t keys = keysBefore(s + 1) - keysBefore(chunk.begin);
      kept = kind == Merge::Union ? step - first : keys - (step - first);
      positions[s + 1] = static_cast<Index>(kept);
    }
    return kept;
  }

  void replay(Chunk chunk, int64_t next, int64_t end) const {
    Index *positions = result.positions.template as<Index>();
    for (int64_t s = chunk.begin; s < chunk.end; ++s)
      positions[s + 1] += static_cast<Index>(next);

    Key *keys = result.keys.template as<Key>();
    Index *fromLeft = result.sources[0].template as<Index>();
    Index *fromRight = result.sources[1].template as<Index>();
    if constexpr (kHasVectors)
      if (suitsVectors())
        return vectors().replay(chunk, stepsOf(chunk), end - next, keys + next,
                                {fromLeft + next, fromRight + next});
    const Key *left = leftKeys, *right = rightKeys;
    const uint8_t *step = stepsOf(chunk);
    int64_t i = leftAt[chunk.begin], j = rightAt[chunk.begin];
    if (kind == Merge::Intersection) {
      for (; next < end; ++step) {
        if (*step == kBoth) {
          keys[next] = left[i];
          fromLeft[next] = static_cast<Index>(i);
          fromRight[next++] = static_cast<Index>(j);
        }
        i += *step & kLeft;
        j += *step / kRight;
      }
      return;
    }
    for (; next < end; ++next, ++step) {
      int64_t takesLeft = *step & kLeft, takesRight = *step / kRight;
      keys[next] = *(takesLeft ? left + i : right + j);
      fromLeft[next] = static_cast<Index>(i | (takesLeft - 1));
      fromRight[next] = static_cast<Index>(j | (takesRight - 1));
      i += takesLeft;
      j += takesRight;
    }
  }

  const Key *leftKeys, *rightKeys;
  const Index *leftAt, *rightAt;
  const int64_t segments, width;
  const Merge kind;
  uint8_t *steps = nullptr;
  MergedLists result;
};

// Every key is less than `width`.
MergedLists mergeLists(const Lists &left, const Lists &right, int64_t width,
                       Merge kind) {
  if (left.keys.bits == 32)
    return Merger<int32_t, int32_t>(left, right, width, kind).run();
  if (left.positions.bits == 32)
    return Merger<int64_t, int32_t>(left, right, width, kind).run();
  return Merger<int64_t, int64_t>(left, right, width, kind).run();
}

// The number of the only level that is not dense, or -1.
int64_t onlySparseLevel(const Format &format) {
  return std::ranges::count_if(format.levels, hasCoordinates) == 1
             ? std::ranges::find_if(format.levels, hasCoordinates) -
                   format.levels.begin()
             : -1;
}

Merged mergeLevel(const Pattern &left, const Pattern &right, Merge kind,
                  int64_t level) {
  auto listsOf = [&](const Pattern &side) {
    return Lists{side.arrays[level].positions, side.arrays[level].coordinates};
  };
  MergedLists lists =
      mergeLists(listsOf(left), listsOf(right), left.sizeOf(level), kind);
  std::vector<LevelArrays> arrays(left.levelCount());
  arrays[level] = {lists.positions, lists.keys};
  PatternRef pattern =
      Pattern::create(left.format, left.shape, std::move(arrays));

  // Dense levels below it make each node a block of entries.
  int64_t entries = pattern->entryCount();
  if (entries != lists.keys.size)
    for (IndexArray &source : lists.sources) {
      IndexArray blocks =
          std::exchange(source, IndexArray::allocate(entries, source.bits));
      int64_t size = entries / blocks.size;
      forRanges(blocks.size, size, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i)
          for (int64_t block = blocks[i], k = 0; k < size; ++k)
            source.set(i * size + k, block < 0 ? -1 : block * size + k);
      });
    }
  return {pattern, lists.sources};
}

Merged mergePoints(const Pattern &left, const Pattern &right, Merge kind) {
  int bits = left.format.indexBits;
  std::vector<int64_t> sizes = left.format.levelSizes(left.shape);
  IndexArray leftKeys = flatten(coordinatesOf(left), sizes);
  IndexArray rightKeys = flatten(coordinatesOf(right), sizes);
  const IndexArray &longer =
      leftKeys.size > rightKeys.size ? leftKeys : rightKeys;
  auto cut = [&](const IndexArray &keys) {
    auto startOf = [&](int64_t segment) {
      int64_t place = segment * kKeysPerSegment;
      if (segment == 0 || place >= longer.size)
        return segment == 0 ? 0 : keys.size;
      return firstWhere(0, keys.size,
                        [&](int64_t i) { return keys[i] >= longer[place]; });
    };
    return Lists{
        tabulate(longer.size / kKeysPerSegment + 2, bits, 200, startOf), keys};
  };
  MergedLists lists =
      mergeLists(cut(leftKeys), cut(rightKeys), volumeOf(sizes), kind);
  leftKeys = rightKeys = {};
  Columns points = unflatten(std::move(lists.keys), sizes, bits);
  return {arrangeSorted(left.format, left.shape, points).pattern,
          lists.sources};
}

bool sameElements(const IndexArray &a, const IndexArray &b) {
  if (a.size != b.size)
    return false;
  if (a.size == 0 || (a.memory == b.memory && a.stride == b.stride))
    return true;
  return a.stride == 1 && b.stride == 1 &&
         std::memcmp(a.memory.get(), b.memory.get(), a.size * a.bits / 8) == 0;
}

} // namespace

bool canMerge(const Format &format, Sizes shape) {
  return onlySparseLevel(format) >= 0 || volumeOf(shape) < INT64_MAX;
}

Merged merge(const Pattern &left, const Pattern &right, Merge kind) {
  auto same = [](const LevelArrays &a, const LevelArrays &b) {
    return sameElements(a.positions, b.positions) &&
           sameElements(a.coordinates, b.coordinates);
  };
  if (std::ranges::equal(left.arrays, right.arrays, same))
    return {&left, {}};
  int64_t level = onlySparseLevel(left.format);
  return level >= 0 ? mergeLevel(left, right, kind, level)
                    : mergePoints(left, right, kind);
}

} // namespace einloom::runtime
