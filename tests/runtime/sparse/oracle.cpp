#include "tests/runtime/sparse/oracle.h"

#include "runtime/sparse/adopt.h"

#include <algorithm>
#include <numeric>

namespace einloom::runtime::sparse_test {
namespace {

Point indicesAt(const Point &path, const Format &format) {
  Point point(format.rank);
  for (size_t i = 0; i < path.size(); ++i)
    point[format.levels[i].dimension] += path[i] * format.levels[i].divisor;
  return point;
}

void walk(const Pattern &pattern, int64_t node, Point &path, Points &entries) {
  int64_t level = std::ssize(path);
  if (level == pattern.levelCount())
    return entries.push_back(indicesAt(path, pattern.format));
  const auto &[positions, coordinates] = pattern.arrays[level];
  int64_t size = coordinates ? 1 : pattern.sizeOf(level);
  int64_t begin = positions ? positions[node] : node * size;
  int64_t end = positions ? positions[node + 1] : begin + size;
  for (int64_t child = begin; child < end; ++child) {
    path.push_back(coordinates ? coordinates[child] : child - begin);
    walk(pattern, child, path, entries);
    path.pop_back();
  }
}

} // namespace

Format named(const char *name, int rank, int bits) {
  return {{name, bits, 0, nullptr}, rank};
}

Format bsr(int64_t rows, int64_t columns) {
  std::array<EinloomLevel, 4> levels = {
      {{EINLOOM_LEVEL_DENSE, 0, rows, 0},
       {EINLOOM_LEVEL_COMPRESSED, 1, columns, 0},
       {EINLOOM_LEVEL_DENSE, 0, 1, rows},
       {EINLOOM_LEVEL_DENSE, 1, 1, columns}}};
  return {{nullptr, 32, 4, levels.data()}, 2};
}

Numbers Random::permutation(int64_t size) {
  Numbers order(size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, engine);
  return order;
}

Format Random::format(const Numbers &shape) {
  int64_t rank = std::ssize(shape);
  std::vector<EinloomLevel> levels, blocks;
  for (int64_t dimension : permutation(rank)) {
    bool isCut = shape[dimension] % 2 == 0 && below(6) == 0;
    levels.push_back({below(3) != 0, dimension, isCut ? 2 : 1, 0});
    if (isCut)
      blocks.push_back({EINLOOM_LEVEL_DENSE, dimension, 1, 2});
  }
  if (int64_t first = below(2 * rank); first + 1 < rank) {
    int64_t last = first + 1 + below(rank - first - 1);
    levels[first].kind = EINLOOM_LEVEL_REPEATING;
    for (int64_t i = first + 1; i < rank; ++i)
      levels[i].kind =
          i <= last ? EINLOOM_LEVEL_SINGLETON : EINLOOM_LEVEL_DENSE;
  }
  levels.insert(levels.end(), blocks.begin(), blocks.end());
  return {{nullptr, below(2) ? 32 : 64, static_cast<int32_t>(levels.size()),
           levels.data()},
          rank};
}

Points Random::points(const Numbers &shape, int64_t count) {
  Points points(volumeOf(shape) ? count : 0);
  for (Point &point : points)
    for (int64_t size : shape)
      point.push_back(below(size));
  return points;
}

PatternRef Random::pattern(const Format &format, const Numbers &shape) {
  int64_t count = volumeOf(shape) * 4 >> below(8);
  return patternOf(points(shape, count), format, shape);
}

Points everyPoint(const Numbers &shape) {
  Points points(volumeOf(shape), Point(shape.size()));
  for (int64_t i = 0; i < std::ssize(points); ++i)
    for (int64_t rest = i, d = std::ssize(shape); d-- > 0; rest /= shape[d])
      points[i][d] = rest % shape[d];
  return points;
}

Points storedAs(const Points &points, const Format &format,
                const Numbers &shape) {
  Numbers block = format.levelSizes(shape);
  size_t stem = block.size();
  while (stem > 0 && !hasCoordinates(format.levels[stem - 1]))
    --stem;
  block.erase(block.begin(), block.begin() + stem);
  Points stems(stem > 0 ? points.size() : 1);
  for (size_t p = 0; p < stems.size(); ++p)
    for (const EinloomLevel &level : std::span(format.levels).first(stem))
      stems[p].push_back(coordinateOf(level, points[p][level.dimension]));
  std::ranges::sort(stems);
  stems.erase(std::unique(stems.begin(), stems.end()), stems.end());

  Points entries, leaves = everyPoint(block);
  for (Point &path : stems)
    for (const Point &leaf : leaves) {
      path.resize(stem);
      path.insert(path.end(), leaf.begin(), leaf.end());
      entries.push_back(indicesAt(path, format));
    }
  return entries;
}

Points entriesOf(const Pattern &pattern) {
  Points entries;
  Point path;
  walk(pattern, 0, path, entries);
  EXPECT_EQ(std::ssize(entries), pattern.entryCount());
  return entries;
}

Numbers arrayOf(const Pattern &pattern, int64_t role, int64_t index) {
  LoomArray array = pattern.array(role, index);
  Numbers numbers(array.size);
  for (int64_t i = 0; i < array.size; ++i)
    numbers[i] = withIndexType(pattern.format.indexBits, [&]<typename T>(T) {
      return int64_t{static_cast<const T *>(array.data)[i * array.stride]};
    });
  return numbers;
}

PatternRef patternOf(const Points &points, const Format &format,
                     const Numbers &shape) {
  Columns columns;
  for (size_t d = 0; d < shape.size(); ++d)
    columns.push_back(tabulate(std::ssize(points), 64, 1,
                               [&](int64_t i) { return points[i][d]; }));
  return adoptPoints(format, shape, columns, false).pattern;
}

PatternRef deriveFrom(int64_t derivation, const Format &format,
                      const Numbers &shape, const Numbers &integers,
                      const std::vector<const void *> &inputs) {
  Numbers words = {format.indexBits, format.rank, std::ssize(format.levels)};
  for (auto [kind, dimension, divisor, modulus] : format.levels)
    words.insert(words.end(), {kind, dimension, divisor, modulus});
  return derive(derivation, *reinterpret_cast<const LoomFormat *>(words.data()),
                shape.data(), integers.data(), inputs.data());
}

} // namespace einloom::runtime::sparse_test
