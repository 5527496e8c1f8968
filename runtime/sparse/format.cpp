#include "runtime/sparse/format.h"

#include "runtime/abi/element_types.h"
#include "runtime/sparse/chunks.h"
#include "runtime/support/error.h"

#include <algorithm>
#include <cstring>

namespace einloom::runtime {
namespace {

using Levels = std::vector<EinloomLevel>;

static_assert(sizeof(EinloomLevel) == sizeof(LoomLevel));

constexpr std::array kNames = {"csr", "csc", "coo", "dcsr", "csf"};
constexpr std::array kKindNames = {"dense", "compressed", "repeating",
                                   "singleton"};

bool same(const Levels &a, const Levels &b) {
  return std::ranges::equal(a, b, [](const auto &x, const auto &y) {
    return std::memcmp(&x, &y, sizeof(EinloomLevel)) == 0;
  });
}

// Empty if no format of this rank has the name.
Levels levelsNamed(std::string_view name, int64_t rank) {
  Levels levels;
  for (int64_t dimension = 0; dimension < rank; ++dimension)
    levels.push_back({EINLOOM_LEVEL_COMPRESSED, dimension, 1, 0});
  if (name == "coo" && rank > 1) {
    for (EinloomLevel &level : levels)
      level.kind = EINLOOM_LEVEL_SINGLETON;
    levels[0].kind = EINLOOM_LEVEL_REPEATING;
  } else if ((name == "csr" || name == "csc") && rank == 2) {
    if (name == "csc")
      std::swap(levels[0], levels[1]);
    levels[0].kind = EINLOOM_LEVEL_DENSE;
  } else if (name != "coo" && name != "csf" && (name != "dcsr" || rank != 2)) {
    levels.clear();
  }
  return levels;
}

void checkCounts(int64_t rank, int64_t levelCount) {
  if (rank < 1 || rank > abi::kMaxRank)
    fail(EINLOOM_ERROR_VALUE, "a sparse tensor has ", rank,
         " dimensions, expected 1 to ", abi::kMaxRank);
  if (levelCount < rank || levelCount > 2 * rank)
    fail(EINLOOM_ERROR_VALUE, "a sparse format has ", levelCount,
         " levels for a tensor of ", rank,
         " dimensions, expected one for each, or two if it is cut into blocks");
}

// What is wrong with a level, or null. `left` has for each dimension the size
// of the block that is still to be stored: 0 at first, and 1 in the end.
const char *faultOf(const Levels &levels, size_t i, std::span<int64_t> left) {
  auto kindAt = [&](size_t j) {
    return j < levels.size() ? levels[j].kind : 0;
  };
  const EinloomLevel &level = levels[i];
  if (level.kind < 0 || level.kind > EINLOOM_LEVEL_SINGLETON)
    return "is of no known kind";
  if (level.kind == EINLOOM_LEVEL_REPEATING &&
      kindAt(i + 1) != EINLOOM_LEVEL_SINGLETON)
    return "is repeating, so a singleton level must follow it";
  if (level.kind == EINLOOM_LEVEL_SINGLETON &&
      kindAt(i - 1) < EINLOOM_LEVEL_REPEATING)
    return "is a singleton, so it must follow a repeating or singleton level";
  if (hasPositions(level) &&
      std::ranges::count(levels.begin(), levels.begin() + i,
                         EINLOOM_LEVEL_SINGLETON, &EinloomLevel::kind))
    return "comes after a singleton level, so it must be dense";
  if (level.dimension < 0 || level.dimension >= std::ssize(left))
    return "names a dimension that the tensor lacks";
  if (level.divisor < 1 || level.modulus < 0)
    return "has a block size that is not positive";
  int64_t &block = left[level.dimension];
  if (level.modulus != block)
    return "repeats a dimension, or does not match the size of its blocks";
  if (level.modulus && hasCoordinates(level))
    return "lies within a block, so it must be dense";
  block = level.modulus ? 1 : level.divisor;
  return nullptr;
}

void check(Format &format) {
  if (format.indexBits != 0 && format.indexBits != 32 && format.indexBits != 64)
    fail(EINLOOM_ERROR_VALUE, "a sparse format has indices of ",
         format.indexBits, " bits, expected 32 or 64");
  std::array<int64_t, abi::kMaxRank> storage{};
  std::span left(storage.data(), format.rank);
  for (size_t i = 0; i < format.levels.size(); ++i) {
    // Beside a modulus it means nothing, and must not tell two formats apart.
    if (format.levels[i].modulus)
      format.levels[i].divisor = 1;
    if (const char *fault = faultOf(format.levels, i, left))
      fail(EINLOOM_ERROR_VALUE, "level ", i, " of a sparse format ", fault);
  }
  for (int dimension = 0; dimension < format.rank; ++dimension)
    if (left[dimension] != 1)
      fail(EINLOOM_ERROR_VALUE, "a sparse format lacks a level for dimension ",
           dimension);
}

} // namespace

Format::Format(const LoomFormat &format)
    : indexBits(static_cast<int>(format.index_bits)),
      rank(static_cast<int>(format.rank)) {
  checkCounts(format.rank, format.level_count);
  levels.resize(format.level_count);
  std::memcpy(levels.data(), &format + 1, levels.size() * sizeof(LoomLevel));
  check(*this);
}

Format::Format(const EinloomFormat &format, int64_t rank)
    : indexBits(format.index_bits), rank(static_cast<int>(rank)) {
  checkCounts(rank, format.levels ? format.level_count : rank);
  std::string_view name = format.name ? format.name : "";
  levels = format.levels
               ? Levels(format.levels, format.levels + format.level_count)
               : levelsNamed(name, rank);
  if (levels.empty())
    fail(EINLOOM_ERROR_VALUE, "a sparse tensor of ", rank,
         " dimensions cannot have the format \"", name, "\", expected ",
         rank == 2 ? "csr, csc, dcsr, " : "", "coo, csf or a list of levels");
  check(*this);
}

void Format::checkShape(Sizes shape) const {
  for (const EinloomLevel &level : levels) {
    int64_t size = shape[level.dimension];
    if (size < 0)
      fail(EINLOOM_ERROR_VALUE, "a sparse tensor has the negative size ", size,
           " in dimension ", level.dimension);
    if (level.modulus && size % level.modulus != 0)
      fail(EINLOOM_ERROR_VALUE, "a tensor of shape ", describe(shape),
           " cannot have the format ", describe(*this), ": ", size,
           " is not a multiple of ", level.modulus);
  }
}

std::vector<int64_t> Format::levelSizes(Sizes shape) const {
  std::vector<int64_t> sizes(levels.size());
  for (size_t i = 0; i < levels.size(); ++i)
    sizes[i] = sizeOf(levels[i], shape);
  return sizes;
}

size_t Format::endOfTuple(size_t level) const {
  size_t end = level + 1;
  while (end < levels.size() && levels[end].kind == EINLOOM_LEVEL_SINGLETON)
    ++end;
  return end;
}

int Format::bitsNeeded(Sizes shape, int64_t entries) const {
  int64_t nodes = 1, most = std::max(entries, std::ranges::max(shape));
  for (const EinloomLevel &level : levels) {
    nodes = saturatingMultiply(nodes, sizeOf(level, shape));
    if (hasCoordinates(level))
      nodes = std::min(nodes, entries);
    most = std::max(most, nodes);
  }
  return most > INT32_MAX ? 64 : 32;
}

Format Format::withIndexBits(int bits) const {
  Format result = *this;
  result.indexBits = bits;
  return result;
}

bool Format::hasLevelsOf(const Format &other) const {
  return same(levels, other.levels);
}

EinloomFormat Format::view() const {
  const auto *name = std::ranges::find_if(kNames, [&](const char *candidate) {
    return same(levels, levelsNamed(candidate, rank));
  });
  return {name == kNames.end() ? nullptr : *name, indexBits,
          static_cast<int32_t>(levels.size()), levels.data()};
}

std::string describe(const Format &format) {
  if (const char *name = format.view().name)
    return name;
  const Levels &levels = format.levels;
  int64_t rows = levels.front().divisor, columns = levels.back().modulus;
  if (same(levels, {{EINLOOM_LEVEL_DENSE, 0, rows, 0},
                    {EINLOOM_LEVEL_COMPRESSED, 1, columns, 0},
                    {EINLOOM_LEVEL_DENSE, 0, 1, rows},
                    {EINLOOM_LEVEL_DENSE, 1, 1, columns}}))
    return concat("bsr(", rows, ", ", columns, ")");
  std::string text;
  for (const EinloomLevel &level : levels) {
    text += concat(text.empty() ? "(d" : ", d", level.dimension);
    if (level.modulus || level.divisor > 1)
      text += concat(level.modulus ? " % " : " / ",
                     std::max(level.modulus, level.divisor));
    text += concat(": ", kKindNames[level.kind]);
  }
  return text + ")";
}

} // namespace einloom::runtime
