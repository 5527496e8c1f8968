#include "runtime/sparse/pattern.h"

#include "runtime/sparse/walk.h"
#include "runtime/support/error.h"

#include <algorithm>

namespace einloom::runtime {

// A pattern that is made for one call seldom gets to this many requests.
static constexpr int64_t kRequestsBeforeEnds = 4;

static const IndexArray kAbsent;

PatternRef::PatternRef(const Pattern *pattern) : pattern(pattern) {
  if (pattern)
    pattern->retain();
}

PatternRef::~PatternRef() {
  if (pattern)
    pattern->release();
}

// The pattern as the C API shows it.
struct Pattern::Description {
  explicit Description(const Pattern &pattern) {
    tensors.reserve(2 * pattern.arrays.size());
    for (const LevelArrays &level : pattern.arrays)
      arrays.push_back({add(level.positions), add(level.coordinates)});
    parts = {pattern.format.rank, pattern.shape.data(), pattern.format.view(),
             arrays.data()};
  }
  Description(const Description &) = delete;

  const DLTensor *add(const IndexArray &array) {
    if (!array)
      return nullptr;
    return &tensors.emplace_back(
        DLTensor{.data = array.memory.get(),
                 .device = {kDLCPU, 0},
                 .ndim = 1,
                 .dtype = {kDLInt, static_cast<uint8_t>(array.bits), 1},
                 .shape = const_cast<int64_t *>(&array.size),
                 .strides = const_cast<int64_t *>(&array.stride),
                 .byte_offset = 0});
  }

  std::vector<DLTensor> tensors;
  std::vector<EinloomLevelArrays> arrays;
  EinloomPatternParts parts;
};

Pattern::Pattern(Format format, Sizes shape, std::vector<LevelArrays> arrays,
                 std::vector<IndexArray> sources, PatternRef plain)
    : format(std::move(format)), shape(shape.begin(), shape.end()),
      arrays(std::move(arrays)), sources(std::move(sources)),
      plain(std::move(plain)), nodeCounts(levelCount() + 1, 1),
      lazyLevels(levelCount()) {
  for (int64_t level = 0; level < levelCount(); ++level) {
    const IndexArray &coordinates = this->arrays[level].coordinates;
    nodeCounts[level + 1] =
        coordinates ? coordinates.size
                    : saturatingMultiply(nodeCounts[level], sizeOf(level));
    checkFits(nodeCounts[level + 1], this->format.indexBits);
  }
}

Pattern::~Pattern() = default;

PatternRef Pattern::create(Format format, Sizes shape,
                           std::vector<LevelArrays> arrays) {
  int bits = format.indexBits;
  if (bits == 32)
    checkFits(std::ranges::max(shape), bits);
  for (size_t level = 0; level < arrays.size(); ++level) {
    auto &[positions, coordinates] = arrays[level];
    positions = positions.contiguous(bits);
    if (coordinates.bits != bits ||
        format.levels[level].kind == EINLOOM_LEVEL_COMPRESSED)
      coordinates = coordinates.contiguous(bits);
  }
  return new Pattern(std::move(format), shape, std::move(arrays), {}, {});
}

void Pattern::release() const {
  if (references.fetch_sub(1, std::memory_order_acq_rel) == 1)
    delete this;
}

const EinloomPatternParts &Pattern::parts() const {
  return description.get([&] { return Description(*this); }).parts;
}

LoomArray Pattern::array(int64_t role, int64_t index) const {
  auto view = [](const IndexArray &array) {
    return LoomArray{array.memory.get(), array.size, array.stride};
  };
  bool isLevel = index >= 0 && index < levelCount();
  if (role == LOOM_ARRAY_POSITIONS && isLevel && arrays[index].positions)
    return view(arrays[index].positions);
  if (role == LOOM_ARRAY_COORDINATES && isLevel && arrays[index].coordinates)
    return view(arrays[index].coordinates);
  if (role == LOOM_ARRAY_PARENTS && isLevel && arrays[index].positions)
    return view(parents(index));
  if (role == LOOM_ARRAY_STARTS)
    return view(starts());
  if (role == LOOM_ARRAY_ENDS && isLevel && arrays[index].positions)
    return view(withoutSources().ends(index));
  if (role == LOOM_ARRAY_WALK)
    return view(withoutSources().walk(index));
  if (role != LOOM_ARRAY_SOURCES || index < 0)
    fail(EINLOOM_ERROR_INTERNAL, "a pattern in the format ", describe(format),
         " has no array ", index, " with role ", role);
  if (index < std::ssize(sources) && sources[index])
    return view(sources[index]);
  return view(withoutSources().lazyIdentity.get(
      [&] { return progression(entryCount(), format.indexBits); }));
}

const IndexArray &Pattern::parents(int64_t level) const {
  return withoutSources().lazyLevels[level].parents.get(
      [&] { return parentsOf(arrays[level].positions); });
}

const IndexArray &Pattern::starts() const {
  return withoutSources().lazyStarts.get([&] {
    const IndexArray &coordinates = arrays[0].coordinates;
    return coordinates ? startsOf(coordinates, sizeOf(0))
                       : progression(sizeOf(0) + 1, format.indexBits);
  });
}

const IndexArray &Pattern::ends(int64_t level) const {
  if (endsWanted < kRequestsBeforeEnds) {
    ++endsWanted;
    return kAbsent;
  }
  return lazyLevels[level].ends.get(
      [&] { return endsOf(arrays[level].positions); });
}

const IndexArray &Pattern::walk(int64_t bytes) const {
  if (!repaysWalk(bytesGathered)) {
    bytesGathered += bytes;
    return kAbsent;
  }
  return lazyWalk.get([&] { return findWalk(*this); });
}

PatternRef Pattern::withSources(std::vector<IndexArray> sources) const {
  if (std::ranges::none_of(sources, &IndexArray::operator bool))
    return &withoutSources();
  for (IndexArray &source : sources)
    source = source.contiguous(format.indexBits);
  return new Pattern(format, shape, arrays, std::move(sources),
                     &withoutSources());
}

PatternRef Pattern::standalone() const {
  auto borrows = [](const LevelArrays &level) {
    return level.positions.borrowed || level.coordinates.borrowed;
  };
  if (std::ranges::none_of(arrays, borrows))
    return &withoutSources();
  std::vector<LevelArrays> owned = arrays;
  for (LevelArrays &level : owned)
    for (IndexArray *array : {&level.positions, &level.coordinates})
      if (array->borrowed)
        *array = array->copy(array->bits);
  return create(format, shape, std::move(owned));
}

PatternRef Pattern::withIndexBits(int bits) const {
  return bits == format.indexBits
             ? this
             : create(format.withIndexBits(bits), shape, arrays);
}

} // namespace einloom::runtime
