#include "runtime/sparse/points.h"

#include <numeric>

namespace einloom::runtime {
namespace {

constexpr int64_t kCyclesPerDivision = 12;

// Replaces `numbers` by their quotients, and returns the remainders.
IndexArray divide(IndexArray &numbers, int64_t divisor, int bits) {
  IndexArray quotients = IndexArray::allocate(numbers.size, numbers.bits);
  IndexArray remainders =
      tabulate(numbers.size, bits, kCyclesPerDivision, [&](int64_t i) {
        int64_t number = numbers[i];
        quotients.set(i, number / divisor);
        return number % divisor;
      });
  numbers = std::move(quotients);
  return remainders;
}

IndexArray multiplyAdd(const IndexArray &high, int64_t factor,
                       const IndexArray &low, int bits) {
  return tabulate(high.size, bits, 2,
                  [&](int64_t i) { return high[i] * factor + low[i]; });
}

} // namespace

Columns coordinatesOf(const Pattern &pattern) {
  int bits = pattern.format.indexBits;
  Columns columns(pattern.levelCount());
  // Each entry's ancestor on the level, or absent while that is itself.
  IndexArray nodes;
  for (int64_t level = pattern.levelCount(); level-- > 0;) {
    const auto &[positions, coordinates] = pattern.arrays[level];
    if (coordinates) {
      columns[level] = gather(coordinates, nodes);
      if (positions && level > 0)
        nodes = gather(parentsOf(positions), nodes);
      continue;
    }
    if (!nodes)
      nodes = progression(pattern.entryCount(), bits);
    columns[level] =
        level > 0 ? divide(nodes, pattern.sizeOf(level), bits) : nodes;
  }
  return columns;
}

Columns indicesOf(const Pattern &pattern) {
  Columns coordinates = coordinatesOf(pattern), indices(pattern.shape.size());
  for (int64_t i = 0; i < pattern.levelCount(); ++i) {
    const EinloomLevel &level = pattern.format.levels[i];
    IndexArray &index = indices[level.dimension];
    index = level.modulus
                ? multiplyAdd(index, level.modulus, coordinates[i], index.bits)
                : coordinates[i];
  }
  return indices;
}

Columns toLevels(const Columns &indices, const Format &format) {
  Columns columns;
  for (const EinloomLevel &level : format.levels) {
    const IndexArray &index = indices[level.dimension];
    columns.push_back(level.divisor == 1 && !level.modulus
                          ? index.contiguous(format.indexBits)
                          : tabulate(index.size, format.indexBits,
                                     kCyclesPerDivision, [&](int64_t i) {
                                       return coordinateOf(level, index[i]);
                                     }));
  }
  return columns;
}

Columns select(Columns columns, const IndexArray &places) {
  for (IndexArray &column : columns)
    column = gather(column, places);
  return columns;
}

int64_t volumeOf(Sizes sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{1},
                         saturatingMultiply);
}

IndexArray flatten(const Columns &columns, Sizes sizes) {
  IndexArray places = columns[0];
  for (size_t i = 1; i < columns.size(); ++i)
    places = multiplyAdd(places, sizes[i], columns[i], 64);
  return places.contiguous(64);
}

Columns unflatten(IndexArray places, Sizes sizes, int bits) {
  Columns columns(sizes.size());
  for (size_t i = sizes.size(); i-- > 1;)
    columns[i] = divide(places, sizes[i], bits);
  columns[0] = places.contiguous(bits);
  return columns;
}

} // namespace einloom::runtime
