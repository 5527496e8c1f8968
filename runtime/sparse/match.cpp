// Common points are found one dimension at a time. Each operand becomes a tree
// whose levels follow one order of the dimensions. At each depth, the tree with
// the fewest children proposes coordinates, and the others search for them.
#include "runtime/sparse/match.h"

#include "runtime/sparse/arrange.h"

#include <algorithm>

namespace einloom::runtime {
namespace {

constexpr int64_t kCyclesPerSearch = 40;

using Order = std::vector<int64_t>;

bool contains(Sizes dimensions, int64_t dimension) {
  return std::ranges::find(dimensions, dimension) != dimensions.end();
}

// The dimensions that some operand has. Operands that share more with earlier
// ones come sooner, so that A[i, k] B[k, j] never tries every i with every j.
Order searchOrder(std::span<const JoinOperand> operands) {
  Order order;
  std::vector<JoinOperand> left(operands.begin(), operands.end());
  while (!left.empty()) {
    auto next = std::ranges::max_element(left, {}, [&](const JoinOperand &x) {
      auto isKnown = [&](int64_t d) { return contains(order, d); };
      return std::pair(std::ranges::count_if(x.dimensions, isKnown),
                       x.dimensions.size());
    });
    for (const EinloomLevel &level : next->pattern->format.levels)
      if (!contains(order, next->dimensions[level.dimension]))
        order.push_back(next->dimensions[level.dimension]);
    left.erase(next);
  }
  return order;
}

// A CSF pattern with a level for each dimension of `order` that the operand
// has. Of a dimension that it has twice, only the diagonal counts.
PatternRef treeOf(const JoinOperand &operand, const Order &order, Sizes shape) {
  int bits = operand.pattern->format.indexBits;
  Columns indices = indicesOf(*operand.pattern), levels;
  auto firstLike = [&](int64_t dimension) {
    return std::ranges::find(operand.dimensions, dimension) -
           operand.dimensions.begin();
  };
  for (int64_t d = 0; d < std::ssize(indices); ++d)
    if (int64_t twin = firstLike(operand.dimensions[d]); twin != d)
      indices = select(indices, placesWhere(indices[d].size, bits, [&](auto i) {
                         return indices[d][i] == indices[twin][i];
                       }));
  std::vector<int64_t> sizes;
  for (int64_t dimension : order)
    if (contains(operand.dimensions, dimension)) {
      levels.push_back(indices[firstLike(dimension)]);
      sizes.push_back(shape[dimension]);
    }
  indices.clear();
  Format csf({"csf", bits, 0, nullptr}, std::ssize(sizes));
  return arrange(csf, sizes, std::move(levels)).pattern;
}

// The first of [begin, end) with `coordinate` or more. It is quick when near.
int64_t gallop(const IndexArray &coordinates, int64_t begin, int64_t end,
               int64_t coordinate) {
  int64_t step = 1;
  for (; begin + step < end && coordinates[begin + step] < coordinate;
       step *= 2)
    begin += step;
  return firstWhere(begin, std::min(begin + step, end),
                    [&](int64_t i) { return coordinates[i] >= coordinate; });
}

// Each thread walks with a copy of its own.
class Search {
public:
  Search(std::span<const JoinOperand> operands, const Order &order, Sizes shape)
      : depthStarts{0}, point(order.size()) {
    for (const JoinOperand &operand : operands)
      trees.push_back(treeOf(operand, order, shape));
    std::vector<int64_t> latest(trees.size(), -1), levels(trees.size());
    for (int64_t dimension : order) {
      for (size_t i = 0; i < trees.size(); ++i)
        if (contains(operands[i].dimensions, dimension))
          cursors.push_back({&trees[i]->arrays[levels[i]++],
                             std::exchange(latest[i], std::ssize(cursors))});
      depthStarts.push_back(cursors.size());
    }
  }

  // How many coordinates are proposed at the top.
  int64_t width() { return open(0).end; }

  // Returns how many points lie under these of them. With `columns`, it also
  // writes the points from place `offset` on.
  int64_t walk(Chunk chunk, const Columns *columns, int64_t offset) {
    output = columns;
    found = offset;
    Cursor &leader = open(0);
    leader.at = chunk.begin;
    leader.end = chunk.end;
    visit(0, leader);
    return found - offset;
  }

private:
  // A place among the children of the node that cursor `parent` is at.
  struct Cursor {
    const LevelArrays *level;
    int64_t parent;
    int64_t at = 0, end = 0;
  };

  std::span<Cursor> cursorsAt(size_t depth) {
    return {cursors.data() + depthStarts[depth],
            cursors.data() + depthStarts[depth + 1]};
  }

  // Returns the cursor with the fewest nodes before it.
  Cursor &open(size_t depth) {
    for (Cursor &cursor : cursorsAt(depth)) {
      int64_t node = cursor.parent < 0 ? 0 : cursors[cursor.parent].at;
      cursor.at = cursor.level->positions[node];
      cursor.end = cursor.level->positions[node + 1];
    }
    return *std::ranges::min_element(
        cursorsAt(depth), {}, [](const Cursor &c) { return c.end - c.at; });
  }

  void visit(size_t depth, Cursor &leader) {
    bool isLast = depth + 1 == point.size();
    if (isLast && !output && cursorsAt(depth).size() == 1) {
      found += leader.end - leader.at;
      return;
    }
    for (; leader.at < leader.end; ++leader.at) {
      int64_t coordinate = point[depth] = leader.level->coordinates[leader.at];
      auto finds = [&](Cursor &cursor) {
        if (&cursor == &leader)
          return true;
        const IndexArray &coordinates = cursor.level->coordinates;
        cursor.at = gallop(coordinates, cursor.at, cursor.end, coordinate);
        return cursor.at < cursor.end && coordinates[cursor.at] == coordinate;
      };
      if (!std::ranges::all_of(cursorsAt(depth), finds))
        continue;
      if (!isLast) {
        visit(depth + 1, open(depth + 1));
        continue;
      }
      for (size_t i = 0; output && i < point.size(); ++i)
        (*output)[i].set(found, point[i]);
      ++found;
    }
  }

  std::vector<PatternRef> trees;
  std::vector<Cursor> cursors;
  std::vector<size_t> depthStarts;
  std::vector<int64_t> point;
  const Columns *output = nullptr;
  int64_t found = 0;
};

// A column for each dimension of `order`. Each point will be used `copies`
// times, so a total that is too large is refused before it takes any memory.
Columns search(std::span<const JoinOperand> operands, const Order &order,
               Sizes shape, int bits, int64_t copies) {
  Search start(operands, order, shape);
  int64_t width = start.width(), entries = 0;
  for (const JoinOperand &operand : operands)
    entries += operand.pattern->entryCount();
  Chunks chunks(width, kCyclesPerSearch * (1 + entries / (width + 1)));
  std::vector<int64_t> offsets = chunks.offsets(
      [&](Chunk chunk) { return Search(start).walk(chunk, nullptr, 0); });
  checkFits(saturatingMultiply(offsets.back(), copies), bits);
  Columns columns(order.size());
  for (IndexArray &column : columns)
    column = IndexArray::allocate(offsets.back(), bits);
  chunks.forEach([&](Chunk chunk) {
    Search(start).walk(chunk, &columns, offsets[chunk.number]);
  });
  return columns;
}

int64_t entryAt(const JoinOperand &operand, const Columns &indices,
                int64_t point) {
  const Pattern &pattern = *operand.pattern;
  // The nodes that agree with the point so far.
  int64_t begin = 0, end = 1;
  for (int64_t i = 0; i < pattern.levelCount(); ++i) {
    const EinloomLevel &level = pattern.format.levels[i];
    const auto &[positions, coordinates] = pattern.arrays[i];
    int64_t wanted = indices[operand.dimensions[level.dimension]][point];
    if (level.modulus || level.divisor > 1)
      wanted = coordinateOf(level, wanted);
    if (!coordinates) {
      begin = begin * pattern.sizeOf(i) + wanted;
      continue;
    }
    if (positions) {
      end = positions[begin + 1];
      begin = positions[begin];
    }
    begin = firstWhere(begin, end,
                       [&](int64_t n) { return coordinates[n] >= wanted; });
    if (begin == end || coordinates[begin] != wanted)
      return -1;
    if (level.kind != EINLOOM_LEVEL_COMPRESSED)
      end = gallop(coordinates, begin, end, wanted + 1);
  }
  return begin;
}

} // namespace

Columns commonPoints(std::span<const JoinOperand> operands, Sizes shape,
                     int bits) {
  Order order = searchOrder(operands), free;
  int64_t copies = 1;
  for (int64_t d = 0; d < std::ssize(shape); ++d)
    if (!contains(order, d)) {
      free.push_back(d);
      copies = saturatingMultiply(copies, shape[d]);
    }
  Columns found, indices(shape.size());
  if (!order.empty())
    found = search(operands, order, shape, bits, copies);
  int64_t count = order.empty() ? copies : found[0].size * copies;
  checkFits(count, bits);

  // Each point that was found is repeated for all of the free dimensions.
  auto digits = [&](int64_t divisor, int64_t modulus) {
    return tabulate(count, bits, 24,
                    [=](int64_t i) { return i / divisor % modulus; });
  };
  if (copies != 1)
    found = select(std::move(found), digits(copies, count));
  for (size_t i = 0; i < order.size(); ++i)
    indices[order[i]] = found[i];
  for (int64_t dimension : free) {
    copies /= std::max<int64_t>(shape[dimension], 1);
    indices[dimension] = digits(copies, shape[dimension]);
  }
  return indices;
}

IndexArray lookUp(const JoinOperand &operand, const Columns &indices) {
  return tabulate(indices[0].size, indices[0].bits, kCyclesPerSearch,
                  [&](int64_t i) { return entryAt(operand, indices, i); });
}

} // namespace einloom::runtime
