#include "runtime/call/results.h"

#include "runtime/call/operands.h"
#include "runtime/support/error.h"
#include "runtime/tensor/copy.h"
#include "runtime/tensor/owned_tensor.h"

namespace einloom::runtime {

Results::Results(const Signature &function, const Arguments &arguments,
                 std::span<EinloomResult> results, Temporaries &memory)
    : function(function), arguments(arguments), results(results),
      memory(memory), places(memory.array<Place>(results.size())),
      inPlace(memory.array<uint8_t>(results.size())) {
  for (size_t i = 0; i < results.size(); ++i) {
    if (int64_t shared = function.results[i].pattern_of; shared >= 0)
      results[i].pattern = PatternRef(&arguments.pattern(shared)).release();
    if (results[i].supplied)
      checkSupplied(i);
  }
  for (size_t i = 0; i < results.size(); ++i)
    inPlace[i] = results[i].supplied && canUpdateInPlace(i);
}

Label Results::labelOf(size_t index) const {
  return {function.code.name, results[index].supplied ? "out" : "result",
          results.size() == 1 ? -1 : static_cast<int64_t>(index)};
}

void Results::checkSupplied(size_t index) {
  const EinloomResult &result = results[index];
  const EinloomType &type = storageOf(function.results[index]);
  Label label = labelOf(index);
  if (result.pattern)
    checkValueCount(*result.supplied, Pattern::of(result.pattern).entryCount(),
                    label);
  Place &place = places[index];
  const View &view = place.destination =
      checkOperand(*result.supplied, result.flags, type, label, memory);
  if (result.flags & DLPACK_FLAG_BITMASK_READ_ONLY)
    fail(EINLOOM_ERROR_VALUE, label,
         " is read-only, expected a writable tensor");
  for (size_t i = 0; i < view.shape.size(); ++i) {
    if (view.strides[i] == 0 && view.shape[i] > 1 && !view.empty)
      fail(EINLOOM_ERROR_VALUE, label, " overlaps itself: it has shape ",
           describe(view.shape), " and strides ",
           describe({view.strides, view.shape.size()}));
    place.unchecked |= type.shape[i] == EINLOOM_DYNAMIC && !result.pattern;
  }
  // A result that updates an argument has that argument's shape.
  if (int64_t updates = function.code.results[index].updates; updates >= 0) {
    checkShape(view.shape, arguments.elements(updates).shape, label);
    place.unchecked = false;
  }
}

bool Results::canUpdateInPlace(size_t index) const {
  int64_t updates = function.code.results[index].updates;
  if (updates < 0)
    return false;
  const View &argument = arguments.elements(updates);
  const View &view = places[index].destination;
  return view.data == argument.data &&
         stridesFit(view.shape, view.strides, argument.strides) &&
         !mayOverlapItself(view) && canWriteDirectly(index, &argument);
}

// `updated` is the one argument that the result may overlap, or null.
bool Results::canWriteDirectly(size_t index, const View *updated) const {
  const View &view = places[index].destination;
  if (view.packed || function.code.flags & LOOM_FUNCTION_FAILS_LATE)
    return false;
  for (size_t i = 0; i < results.size(); ++i)
    if (i != index && results[i].supplied &&
        (places[i].unchecked || mayOverlap(view, places[i].destination)))
      return false;
  return !arguments.overlap(view, updated);
}

void Results::setPattern(int64_t index, const Pattern &pattern) {
  EinloomResult &result = results[index];
  // One that is shared is there already, with the caller's width of indices.
  if (result.pattern)
    return;
  if (result.supplied)
    checkValueCount(*result.supplied, pattern.entryCount(), labelOf(index));
  result.pattern = pattern.standalone().release();
}

void *Results::provide(int64_t index, const int64_t *sizes) {
  EinloomResult &result = results[index];
  const EinloomType &type = storageOf(function.results[index]);
  Sizes shape(sizes, type.rank);
  Place &place = places[index];
  View &view = place.destination;

  if (!result.supplied) {
    OwnedTensor *tensor = OwnedTensor::create(type.dtype, shape, result.flags,
                                              labelOf(index), memory.lent);
    result.allocated = tensor;
    view = tensor->view;
    return view.packed ? stage(index) : view.data;
  }
  if (std::exchange(place.unchecked, false))
    checkShape(view.shape, shape, labelOf(index));
  bool direct = view.data && stridesFit(shape, view.strides, nullptr) &&
                canWriteDirectly(index, nullptr);
  return direct ? view.data : stage(index);
}

void *Results::stage(size_t index) {
  Place &place = places[index];
  Sizes shape = place.destination.shape;
  int64_t *strides = memory.array<int64_t>(shape.size()).data();
  fillRowMajor(shape, strides);
  place.staged = layOut(shape, strides, place.destination.elementBytes, false,
                        labelOf(index));
  place.staged.data = memory.allocate(place.staged.end);
  place.isStaged = true;
  return place.staged.data;
}

void Results::finish() const {
  for (const Place &place : places)
    if (place.isStaged)
      copy(place.staged, place.destination);
}

} // namespace einloom::runtime
