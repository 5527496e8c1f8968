// The functions of einloom/sparse.h.
#include "einloom/sparse.h"

#include "runtime/executor/float_mode.h"
#include "runtime/executor/host.h"
#include "runtime/sparse/adopt.h"
#include "runtime/sparse/given.h"
#include "runtime/sparse/values.h"
#include "runtime/support/boundary.h"
#include "runtime/tensor/owned_tensor.h"

#include <numeric>
#include <optional>

using namespace einloom;
using namespace einloom::runtime;

namespace {

constexpr const char *kSubject = "a sparse tensor";

std::unique_ptr<OwnedTensor> allocateTensor(DLDataType type, Sizes shape) {
  return std::unique_ptr<OwnedTensor>(OwnedTensor::create(
      type, shape, DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED,
      {kSubject, "the result"}, lentAllocator()));
}

std::unique_ptr<OwnedTensor> movedValues(const GivenValues &values,
                                         const Moves &moves, Sizes shape) {
  auto result = allocateTensor({values.type.code, values.type.bits, 1}, shape);
  StandardFloatMode mode;
  moveValues(moves, values.type, values.data(), result->view.data,
             volumeOf(shape));
  return result;
}

// What the functions that make a sparse tensor have in common.
class Request {
public:
  Request(const EinloomSparseOptions *given, EinloomSparse *sparse)
      : options(given ? *given : EinloomSparseOptions{}), sparse(sparse) {
    if (sparse)
      *sparse = {};
    if (options.release)
      owner = Memory(options.owner, options.release);
    required(sparse, "sparse");
    if (options.flags >= 2 * EINLOOM_SPARSE_PADDED)
      fail(EINLOOM_ERROR_VALUE, "the options have the unknown flags ",
           options.flags);
  }

  bool has(uint64_t flag) const { return options.flags & flag; }

  // `count` entries were given.
  void finish(Arranged arranged, const DLTensor *values, int64_t count) const {
    auto &[pattern, moves] = arranged;
    std::unique_ptr<OwnedTensor> moved;
    if (values) {
      GivenValues given(*values, count);
      int64_t entries = pattern->entryCount();
      if (!has(EINLOOM_SPARSE_BORROW_VALUES) || given.isCopy() || moves.from ||
          moves.to || entries != count)
        moved = movedValues(given, moves, {&entries, 1});
    }
    if (!has(EINLOOM_SPARSE_BORROW_INDICES))
      pattern = pattern->standalone();
    if (options.destinations)
      writeDestinations(moves, options.destinations, count);
    *sparse = {pattern.release(), moved.release()};
  }

  Memory owner;

private:
  EinloomSparseOptions options;
  EinloomSparse *sparse;
};

Sizes shapeFor(const Format &format, const int64_t *sizes) {
  Sizes shape(required(sizes, "shape"), format.rank);
  format.checkShape(shape);
  return shape;
}

IndexArray readLevelArray(const DLTensor *tensor, bool isNeeded, bool isAllowed,
                          const Label &label, const Memory &owner) {
  if (tensor ? !isAllowed : isNeeded)
    fail(EINLOOM_ERROR_VALUE, label,
         tensor ? " is given, but that kind of level has none" : " is missing");
  return tensor ? readVector(*tensor, label, owner) : IndexArray();
}

} // namespace

const EinloomPatternParts *
einloom_pattern_parts(const EinloomPattern *pattern) {
  const EinloomPatternParts *parts = nullptr;
  guard([&] { parts = &Pattern::of(required(pattern, "pattern")).parts(); });
  return parts;
}

int64_t einloom_pattern_entry_count(const EinloomPattern *pattern) {
  return pattern ? Pattern::of(pattern).entryCount() : 0;
}

const EinloomPattern *einloom_pattern_retain(const EinloomPattern *pattern) {
  if (pattern)
    Pattern::of(pattern).retain();
  return pattern;
}

void einloom_pattern_release(const EinloomPattern *pattern) {
  if (pattern)
    Pattern::of(pattern).release();
}

EinloomStatus einloom_pattern_to_coo(const EinloomPattern *pattern,
                                     DLManagedTensorVersioned **coordinates) {
  return guard([&] {
    *required(coordinates, "coordinates") = nullptr;
    Columns indices = indicesOf(Pattern::of(required(pattern, "pattern")));
    int64_t count = indices[0].size, rank = std::ssize(indices);
    auto result = allocateTensor({kDLInt, 64, 1}, std::array{count, rank});
    auto *out = reinterpret_cast<int64_t *>(result->view.data);
    forRanges(count, 2 * rank, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        for (int64_t d = 0; d < rank; ++d)
          out[i * rank + d] = indices[d][i];
    });
    *coordinates = result.release();
  });
}

EinloomStatus einloom_sparse_create(const EinloomPatternParts *parts,
                                    const DLTensor *values,
                                    const EinloomSparseOptions *options,
                                    EinloomSparse *sparse) {
  return guard([&] {
    Request request(options, sparse);
    Format format(required(parts, "parts")->format, parts->rank);
    Sizes shape = shapeFor(format, parts->shape);
    std::vector<LevelArrays> arrays(format.levels.size());
    int64_t count = 1;
    for (int64_t i = 0; i < std::ssize(arrays); ++i) {
      const EinloomLevel &level = format.levels[i];
      auto [positions, coordinates] = required(parts->arrays, "arrays")[i];
      arrays[i].positions = readLevelArray(
          positions, hasPositions(level) && i > 0, hasPositions(level),
          {kSubject, "the array of positions of level", i}, request.owner);
      arrays[i].coordinates = readLevelArray(
          coordinates, hasCoordinates(level), hasCoordinates(level),
          {kSubject, "the array of coordinates of level", i}, request.owner);
      count = coordinates ? arrays[i].coordinates.size
                          : saturatingMultiply(count, sizeOf(level, shape));
    }
    bool padded = request.has(EINLOOM_SPARSE_PADDED);
    request.finish(
        adopt(format, shape, std::move(arrays),
              {.disorder = true, .spare = padded, .padding = padded}),
        values, count);
  });
}

EinloomStatus einloom_sparse_from_coo(int32_t rank, const int64_t *shape,
                                      const DLTensor *coordinates,
                                      const DLTensor *values,
                                      const EinloomFormat *format,
                                      const EinloomSparseOptions *options,
                                      EinloomSparse *sparse) {
  return guard([&] {
    Request request(options, sparse);
    Format wanted(*required(format, "format"), rank);
    Columns indices =
        readColumns(*required(coordinates, "coordinates"), rank,
                    {kSubject, "the array of coordinates"}, request.owner);
    int64_t count = indices[0].size;
    request.finish(adoptPoints(wanted, shapeFor(wanted, shape),
                               std::move(indices),
                               request.has(EINLOOM_SPARSE_PADDED)),
                   values, count);
  });
}

EinloomStatus einloom_sparse_convert(const EinloomPattern *pattern,
                                     const DLTensor *values,
                                     const EinloomFormat *format,
                                     const EinloomSparseOptions *options,
                                     EinloomSparse *sparse) {
  return guard([&] {
    Request request(options, sparse);
    const Pattern &source = Pattern::of(required(pattern, "pattern"));
    Format wanted(*required(format, "format"), source.format.rank);
    wanted.checkShape(source.shape);
    if (!wanted.indexBits)
      wanted.indexBits =
          std::max(source.format.indexBits,
                   wanted.bitsNeeded(source.shape, source.entryCount()));
    std::vector<int64_t> dimensions(source.shape.size());
    std::iota(dimensions.begin(), dimensions.end(), 0);
    request.finish(rearrange(source, dimensions, wanted), values,
                   source.entryCount());
  });
}

EinloomStatus einloom_sparse_to_dense(const EinloomPattern *pattern,
                                      const DLTensor *values,
                                      DLManagedTensorVersioned **dense) {
  return guard([&] {
    *required(dense, "dense") = nullptr;
    const Pattern &source = Pattern::of(required(pattern, "pattern"));
    GivenValues given(*required(values, "values"), source.entryCount());
    if (volumeOf(source.shape) == INT64_MAX)
      fail(EINLOOM_ERROR_MEMORY, "a dense tensor of shape ",
           describe(source.shape), " is too large to address");
    Moves moves{.count = source.entryCount(),
                .to = flatten(indicesOf(source), source.shape)};
    *dense = movedValues(given, moves, source.shape).release();
  });
}
