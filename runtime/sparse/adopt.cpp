#include "runtime/sparse/adopt.h"

#include "runtime/sparse/inspect.h"
#include "runtime/support/error.h"

#include <algorithm>

namespace einloom::runtime {
namespace {

// Returns the last position.
int64_t checkPositions(IndexArray &positions, size_t level, int64_t parents,
                       int64_t room, Tolerance tolerance) {
  std::string_view name = "the positions (indptr) of level ";
  if (positions.size <= parents ||
      (positions.size - 1 > parents && !tolerance.spare))
    fail(EINLOOM_ERROR_VALUE, name, level, " have ", positions.size,
         " elements, expected ", saturatingAdd(parents, 1));
  positions.size = parents + 1;
  positions = positions.contiguous(positions.bits);
  if (positions[0] != 0)
    fail(EINLOOM_ERROR_VALUE, name, level, " start at ", positions[0],
         ", expected 0");
  Verdict verdict = inspect({&positions, 1}, {&room, 1}, Repeats::Allowed);
  if (!verdict.inRange || !verdict.inOrder)
    for (int64_t i = 1; i <= parents; ++i)
      if (positions[i] < positions[i - 1])
        fail(EINLOOM_ERROR_VALUE, name, level, " decrease from ",
             positions[i - 1], " to ", positions[i], " at element ", i);
  int64_t last = positions[parents];
  if (last > room || (last < room && !tolerance.spare))
    fail(EINLOOM_ERROR_VALUE, name, level, " end at ", last,
         ", but the level has ", room, " coordinates");
  return last;
}

// The coordinates of some levels, which have a tuple for each node.
class Tuples {
public:
  Tuples(Columns columns, std::span<const EinloomLevel> levels, Sizes shape)
      : columns(std::move(columns)), levels(levels) {
    for (const EinloomLevel &level : levels)
      highest.push_back(sizeOf(level, shape) - 1);
  }

  void truncate(int64_t size) {
    for (IndexArray &column : columns)
      column.size = size;
  }

  // JAX pads at the end, where padding can go without a copy.
  void dropTrailingPadding() {
    auto isPadding = [&](int64_t place) {
      for (size_t i = 0; i < columns.size(); ++i)
        if (columns[i][place] != highest[i] + 1)
          return false;
      return true;
    };
    int64_t size = columns[0].size;
    while (size > 0 && isPadding(size - 1))
      --size;
    truncate(size);
  }

  // Refuses what is out of range, unless it is padding that is allowed.
  Verdict check(const IndexArray &positions, bool padding) const {
    Verdict verdict = inspect(columns, highest, Repeats::Refused, positions);
    for (size_t i = 0; !verdict.inRange && i < columns.size(); ++i)
      for (int64_t place = 0; place < columns[i].size; ++place)
        if (int64_t value = columns[i][place];
            value < 0 || value - padding > highest[i])
          fail(EINLOOM_ERROR_INDEX, "element ", place,
               " of the coordinates (indices) of dimension ",
               levels[i].dimension, " is ", value,
               ", which is out of range for a size of ", highest[i] + 1,
               levels[i].divisor > 1 ? " blocks" : "");
    return verdict;
  }

  Columns columns;

private:
  std::span<const EinloomLevel> levels;
  std::vector<int64_t> highest;
};

// Returns the places of the points that are left.
IndexArray dropPadding(Columns &columns, Sizes sizes) {
  IndexArray kept = placesWhere(columns[0].size, columns[0].bits, [&](auto i) {
    bool inside = true;
    for (size_t c = 0; c < columns.size(); ++c)
      inside &= columns[c][i] < sizes[c];
    return inside;
  });
  columns = select(std::move(columns), kept);
  return kept;
}

// Gives the arrays one width, and returns it.
int widen(std::vector<LevelArrays> &arrays) {
  int bits = 32;
  for (const LevelArrays &level : arrays)
    bits = std::max({bits, level.positions.bits, level.coordinates.bits});
  for (LevelArrays &level : arrays)
    for (IndexArray *array : {&level.positions, &level.coordinates})
      if (array->bits != bits)
        *array = array->contiguous(bits);
  return bits;
}

// Checks the levels [first, end), which share their nodes, and trims them.
Verdict checkTuples(const Format &format, Sizes shape,
                    std::vector<LevelArrays> &arrays, size_t first,
                    int64_t parents, Tolerance tolerance) {
  size_t end = format.endOfTuple(first);
  int64_t room = arrays[first].coordinates.size;
  Columns columns;
  for (size_t level = first; level < end; ++level) {
    columns.push_back(arrays[level].coordinates);
    if (columns.back().size != room)
      fail(EINLOOM_ERROR_VALUE, "level ", level, " has ", columns.back().size,
           " coordinates, expected the ", room, " of level ", first);
  }
  Tuples tuples(std::move(columns), {format.levels.data() + first, end - first},
                shape);
  IndexArray &positions = arrays[first].positions;
  if (positions) {
    tuples.truncate(checkPositions(positions, first, parents, room, tolerance));
  } else {
    if (tolerance.padding)
      tuples.dropTrailingPadding();
    checkFits(room, tuples.columns[0].bits);
    positions =
        progression(2, tuples.columns[0].bits, 0, tuples.columns[0].size);
  }
  for (size_t level = first; level < end; ++level)
    arrays[level].coordinates = tuples.columns[level - first];
  return tuples.check(positions, tolerance.padding);
}

} // namespace

Arranged adopt(const Format &format, Sizes shape,
               std::vector<LevelArrays> arrays, Tolerance tolerance) {
  int bits = widen(arrays);
  bool padded = false, inOrder = true;
  int64_t nodes = 1, most = std::ranges::max(shape);
  for (size_t i = 0; i < arrays.size(); i = format.endOfTuple(i)) {
    if (hasCoordinates(format.levels[i])) {
      Verdict verdict = checkTuples(format, shape, arrays, i, nodes, tolerance);
      if (!verdict.inOrder && !tolerance.disorder)
        fail(EINLOOM_ERROR_VALUE, "the coordinates (indices) of level ", i,
             " are out of order or repeated");
      padded |= !verdict.inRange;
      inOrder &= verdict.inOrder;
      nodes = arrays[i].coordinates.size;
    } else {
      nodes = saturatingMultiply(nodes, sizeOf(format.levels[i], shape));
    }
    most = std::max(most, nodes);
  }
  if (format.indexBits || most > INT32_MAX)
    bits = format.indexBits ? format.indexBits : 64;

  // If it is out of order, this pattern serves only to list its entries.
  PatternRef given =
      Pattern::create(format.withIndexBits(bits), shape, std::move(arrays));
  if (inOrder && !padded)
    return {given, {given->entryCount()}};
  Columns points = coordinatesOf(*given);
  IndexArray kept;
  if (padded)
    kept = dropPadding(points, format.levelSizes(shape));
  Arranged result = arrange(given->format, shape, std::move(points));
  result.moves.from = gather(kept, result.moves.from);
  return result;
}

Arranged adoptPoints(const Format &format, Sizes shape, Columns indices,
                     bool padding) {
  int64_t count = indices[0].size;
  Format sized = format.withIndexBits(
      format.indexBits ? format.indexBits : format.bitsNeeded(shape, count));
  checkFits(count, sized.indexBits);
  Format coo = Format::coo(format.rank, 0);
  IndexArray kept;
  if (!Tuples(indices, coo.levels, shape).check({}, padding).inRange)
    kept = dropPadding(indices, shape);
  indices = toLevels(indices, sized);
  Arranged result = arrange(sized, shape, std::move(indices));
  result.moves.from = gather(kept, result.moves.from);
  return result;
}

} // namespace einloom::runtime
