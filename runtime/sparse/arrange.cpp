#include "runtime/sparse/arrange.h"

#include "runtime/executor/parallel.h"
#include "runtime/sparse/distribute.h"
#include "runtime/sparse/inspect.h"
#include "runtime/sparse/sort.h"

namespace einloom::runtime {
namespace {

// Builds the levels from the root down.
class Builder {
public:
  Builder(int64_t count, int bits) : count(count), bits(bits) {}

  void addDense(const IndexArray &column, int64_t size) {
    nodeCount = saturatingMultiply(nodeCount, size);
    checkFits(nodeCount, bits);
    if (arrays.empty())
      nodes = column;
    else
      nodes = tabulate(count, bits, 2, [&](int64_t i) {
        return (nodes ? nodes[i] : i) * size + column[i];
      });
    arrays.emplace_back();
  }

  // A compressed level, or a repeating one and its singletons.
  void addSparse(Columns tuples) {
    IndexArray firsts = firstPointsOfNodes(tuples);
    tuples = select(std::move(tuples), firsts);
    int64_t children = tuples[0].size;
    IndexArray positions = arrays.empty() ? progression(2, bits, 0, children)
                           : nodes ? startsOf(gather(nodes, firsts), nodeCount)
                                   : progression(count + 1, bits);
    for (IndexArray &coordinates : tuples)
      arrays.push_back({std::exchange(positions, {}), std::move(coordinates)});
    nodeCount = children;
    nodes = {};
    if (firsts) {
      firsts.set(firsts.size++, count);
      nodes = parentsOf(firsts);
    }
  }

  std::vector<LevelArrays> arrays;
  // Each point's node on the latest level, or absent if that is its own number.
  IndexArray nodes;

private:
  // Absent if every point is the first, and otherwise with room for one more.
  IndexArray firstPointsOfNodes(Columns paths) const {
    if (!arrays.empty() && !nodes)
      return {};
    if (nodes)
      paths.insert(paths.begin(), nodes);
    std::vector<int64_t> highest(paths.size(), INT64_MAX);
    if (inspect(paths, highest, Repeats::Refused).inOrder)
      return {};
    IndexArray firsts = withIndexType(bits, [&]<typename Index>(Index) {
      return placesWhere(count + 1, bits, [&](int64_t i) {
        if (i == 0 || i == count)
          return true;
        bool differs = false;
        for (const IndexArray &column : paths)
          differs |= column.as<Index>()[i] != column.as<Index>()[i - 1];
        return differs;
      });
    });
    --firsts.size;
    return firsts;
  }

  const int64_t count;
  const int bits;
  int64_t nodeCount = 1;
};

// Beyond this many rows, counting misses the caches, and the radix sort wins.
constexpr int64_t kMaxCountedRows = int64_t{1} << 19;

// Whether `format` takes the entries of a matrix in the opposite order, and
// they are enough to repay a counter for each of its rows.
bool suitsCounting(const Pattern &pattern, Sizes dimensions,
                   const Format &format) {
  if (pattern.levelCount() != 2 || format.levels.size() != 2 ||
      pattern.format.rank != 2)
    return false;
  int64_t rows = pattern.sizeOf(1);
  return dimensions[pattern.format.levels[1].dimension] ==
             format.levels[0].dimension &&
         format.levels[0].kind != EINLOOM_LEVEL_COMPRESSED &&
         hasCoordinates(format.levels[1]) &&
         rows <= std::min(kMaxCountedRows, 4 * pattern.entryCount());
}

// Distinct points that are sorted by column need one pass, by row.
template <typename Index>
Arranged arrangeByRow(const Format &format, Sizes shape,
                      const Columns &points) {
  int bits = format.indexBits;
  int64_t count = points[0].size, rows = sizeOf(format.levels[0], shape);
  IndexArray order = IndexArray::allocate(count, bits);
  IndexArray columns = IndexArray::allocate(count, bits);
  // Threads that each write only a few entries of a row fight over its lines.
  constexpr int64_t kEntriesPerShare = 8;
  int64_t shares = std::clamp<int64_t>(count / (rows * kEntriesPerShare + 1), 1,
                                       availableThreads());
  IndexArray starts = distribute<Index>(
      Chunks(count, 8, shares), rows,
      [row = points[0].as<Index>()](int64_t i) { return row[i]; },
      [column = points[1].as<Index>(), from = order.as<Index>(),
       out = columns.as<Index>()](int64_t i, int64_t slot) {
        from[slot] = static_cast<Index>(i);
        out[slot] = column[i];
      });
  std::vector<LevelArrays> arrays = {{}, {starts, columns}};
  if (hasCoordinates(format.levels[0]))
    arrays = {{progression(2, bits, 0, count), parentsOf(starts)},
              {{}, columns}};
  return {Pattern::create(format, shape, std::move(arrays)), {count, order}};
}

} // namespace

Arranged arrange(const Format &format, Sizes shape, Columns coordinates) {
  checkFits(coordinates[0].size, format.indexBits);
  if (format.indexBits == 32)
    checkFits(std::ranges::max(shape), format.indexBits);
  for (IndexArray &column : coordinates)
    column = column.contiguous(format.indexBits);
  IndexArray order = sortPoints(coordinates, format.levelSizes(shape));
  Arranged result = arrangeSorted(format, shape, coordinates);
  result.moves.from = std::move(order);
  return result;
}

Arranged arrangeSorted(const Format &format, Sizes shape,
                       const Columns &coordinates) {
  int64_t count = coordinates[0].size;
  Builder builder(count, format.indexBits);
  for (size_t i = 0; i < coordinates.size(); i = format.endOfTuple(i))
    if (hasCoordinates(format.levels[i]))
      builder.addSparse(
          {coordinates.data() + i, coordinates.data() + format.endOfTuple(i)});
    else
      builder.addDense(coordinates[i], sizeOf(format.levels[i], shape));
  return {Pattern::create(format, shape, std::move(builder.arrays)),
          {count, {}, builder.nodes}};
}

bool isStoredAs(const Pattern &pattern, Sizes dimensions,
                const Format &format) {
  Format renamed = pattern.format;
  for (EinloomLevel &level : renamed.levels)
    level.dimension = dimensions[level.dimension];
  return renamed.hasLevelsOf(format);
}

Arranged rearrange(const Pattern &pattern, Sizes dimensions,
                   const Format &format) {
  std::vector<int64_t> shape(dimensions.size());
  for (size_t d = 0; d < dimensions.size(); ++d)
    shape[dimensions[d]] = pattern.shape[d];
  if (isStoredAs(pattern, dimensions, format))
    return {format == pattern.format && shape == pattern.shape
                ? &pattern.withoutSources()
                : Pattern::create(format, shape, pattern.arrays),
            {pattern.entryCount()}};

  checkFits(pattern.entryCount(), format.indexBits);
  Columns points(dimensions.size());
  for (size_t d = 0; IndexArray &index : indicesOf(pattern))
    points[dimensions[d++]] = std::move(index);
  points = toLevels(points, format);
  if (!suitsCounting(pattern, dimensions, format))
    return arrange(format, shape, std::move(points));
  return withIndexType(format.indexBits, [&]<typename Index>(Index) {
    return arrangeByRow<Index>(format, shape, points);
  });
}

} // namespace einloom::runtime
