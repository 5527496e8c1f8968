#include "runtime/sparse/derive.h"

#include "runtime/sparse/adopt.h"
#include "runtime/sparse/join.h"
#include "runtime/sparse/product.h"
#include "runtime/support/error.h"

namespace einloom::runtime {
namespace {

const Pattern &patternAt(const void *input) {
  return Pattern::of(static_cast<const LoomPattern *>(input));
}

const LoomArray &arrayAt(const void *input) {
  return *static_cast<const LoomArray *>(input);
}

PatternRef deriveJoin(const Format &format, Sizes shape,
                      const int64_t *integers, const void *const *inputs) {
  std::vector<JoinOperand> operands(*integers++);
  for (JoinOperand &operand : operands) {
    const Pattern &pattern = patternAt(*inputs++);
    operand = {&pattern, {integers, pattern.shape.size()}};
    integers += pattern.shape.size();
  }
  int64_t clauses = *integers++;
  return join(format, shape, operands, {integers, integers + clauses});
}

PatternRef deriveView(const Format &format, Sizes shape, const Pattern &input,
                      int64_t shared) {
  std::vector<LevelArrays> arrays(format.levels.size());
  for (int64_t level = 0; level < shared; ++level) {
    if (int64_t size = sizeOf(format.levels[level], shape);
        size != input.sizeOf(level))
      fail(EINLOOM_ERROR_VALUE, "level ", level,
           " of a sparse operand of shape ", describe(input.shape),
           " has size ", input.sizeOf(level), ", expected ", size);
    arrays[level] = input.arrays[level];
  }
  return Pattern::create(format, shape, std::move(arrays));
}

PatternRef deriveMask(const Format &format, Sizes shape,
                      const LoomArray &mask) {
  const auto *bytes = static_cast<const uint8_t *>(mask.data);
  IndexArray places =
      placesWhere(volumeOf(shape), 64, [bytes, stride = mask.stride](auto i) {
        return bytes[i * stride] != 0;
      });
  Columns points = unflatten(std::move(places), shape, format.indexBits);
  points = toLevels(points, format);
  return arrange(format, shape, std::move(points)).pattern;
}

PatternRef deriveAssembled(const Format &format, Sizes shape,
                           const void *const *inputs, bool areConstants) {
  auto next = [&] {
    const LoomArray &array = arrayAt(*inputs++);
    return IndexArray{Memory(Memory(), const_cast<void *>(array.data)),
                      array.size, array.stride, format.indexBits, true};
  };
  std::vector<LevelArrays> arrays;
  int64_t tuples = INT64_MAX;
  for (const EinloomLevel &level : format.levels) {
    auto &[positions, coordinates] = arrays.emplace_back();
    if (hasPositions(level))
      positions = next();
    if (hasCoordinates(level))
      coordinates = next();
    if (level.kind >= EINLOOM_LEVEL_REPEATING)
      tuples = std::min(tuples, coordinates.size);
  }
  // The levels of a tuple may have different amounts of spare room.
  for (size_t level = 0; level < arrays.size(); ++level)
    if (format.levels[level].kind >= EINLOOM_LEVEL_REPEATING)
      arrays[level].coordinates.size = tuples;
  PatternRef pattern =
      adopt(format, shape, std::move(arrays),
            {.disorder = false, .spare = true, .padding = false})
          .pattern;
  return areConstants ? pattern : pattern->standalone();
}

} // namespace

PatternRef derive(int64_t derivation, const LoomFormat &wanted,
                  const int64_t *sizes, const int64_t *integers,
                  const void *const *inputs) {
  Format format(wanted);
  Sizes shape(sizes, format.rank);
  format.checkShape(shape);
  switch (derivation) {
  case LOOM_DERIVE_JOIN:
    return deriveJoin(format, shape, integers, inputs);
  case LOOM_DERIVE_VIEW:
    return deriveView(format, shape, patternAt(inputs[0]), integers[0]);
  case LOOM_DERIVE_PRODUCT:
    return product(format, shape, patternAt(inputs[0]), patternAt(inputs[1]));
  case LOOM_DERIVE_MASK:
    return deriveMask(format, shape, arrayAt(inputs[0]));
  case LOOM_DERIVE_ASSEMBLE:
    return deriveAssembled(format, shape, inputs, integers[0] != 0);
  default:
    fail(EINLOOM_ERROR_INTERNAL, "there is no derivation ", derivation);
  }
}

} // namespace einloom::runtime
