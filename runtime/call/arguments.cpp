#include "runtime/call/arguments.h"

#include "runtime/call/operands.h"
#include "runtime/support/error.h"

#include <algorithm>

namespace einloom::runtime {
namespace {

void checkFormat(const EinloomArgument &argument, const EinloomType &type,
                 const Label &label) {
  const Pattern *pattern =
      argument.pattern ? &Pattern::of(argument.pattern) : nullptr;
  const Format *expected = type.format ? &SparseType::of(type).format : nullptr;
  if (pattern && expected) {
    checkShape(pattern->shape, Sizes(type.shape, type.rank), label);
    if (pattern->format.hasLevelsOf(*expected))
      return;
  }
  fail(EINLOOM_ERROR_TYPE, label, " has format ",
       pattern ? describe(pattern->format) : "dense", ", expected ",
       expected ? describe(*expected) : "dense");
}

// Only arrays that a pattern borrows are the caller's to write to.
bool overlapsArray(const View &view, const IndexArray &array) {
  if (!array.borrowed)
    return false;
  View indices = layOut({&array.size, 1}, &array.stride, array.bits / 8, false,
                        {"a pattern", "array"});
  indices.data = array.as<std::byte>();
  return mayOverlap(view, indices);
}

bool overlapsPattern(const View &view, const EinloomArgument &argument) {
  return argument.pattern &&
         std::ranges::any_of(Pattern::of(argument.pattern).arrays,
                             [&](const LevelArrays &level) {
                               return overlapsArray(view, level.positions) ||
                                      overlapsArray(view, level.coordinates);
                             });
}

} // namespace

Arguments::Arguments(const Signature &function,
                     std::span<const EinloomArgument> given,
                     Execution &execution, Use use)
    : given(given), execution(execution),
      views(execution.memory.array<View>(given.size())),
      bound(execution.memory.array<LoomView>(given.size())) {
  for (size_t i = 0; i < given.size(); ++i) {
    const EinloomType &type = function.arguments[i];
    Label label{function.code.name, "argument", static_cast<int64_t>(i)};
    if (!given[i].tensor)
      fail(EINLOOM_ERROR_VALUE, label, " is null, expected a tensor");
    if (type.format || given[i].pattern)
      checkFormat(given[i], type, label);

    if (use == Use::Sizes && type.rank > 0)
      bindSizes(i, type, label);
    else if (type.format)
      bindSparse(i, type, label);
    else
      bindDense(i, type, label);
  }
}

void Arguments::bindDense(size_t index, const EinloomType &type,
                          const Label &label) {
  View &view = views[index] = checkOperand(
      *given[index].tensor, given[index].flags, type, label, execution.memory);
  if (view.packed || !stridesFit(view.shape, view.strides, type.strides))
    view = stageArgument(view, type, label, execution.memory);
  bound[index] = {view.data, view.shape.data(), view.strides};
}

void Arguments::bindSparse(size_t index, const EinloomType &type,
                           const Label &label) {
  const Pattern &original = pattern(index);
  checkValueCount(*given[index].tensor, original.entryCount(), label);
  bindDense(index, storageOf(type), label);

  int bits = type.format->index_bits;
  LoomSparse &sparse = execution.memory.array<LoomSparse>(1).front();
  sparse = {original.format.indexBits == bits
                ? &original
                : execution.keep(original.withIndexBits(bits)),
            views[index].data, original.entryCount()};
  bound[index] = {&sparse, original.shape.data(), nullptr};
}

void Arguments::bindSizes(size_t index, const EinloomType &type,
                          const Label &label) {
  const DLTensor &tensor = *given[index].tensor;
  checkType(tensor, storageOf(type), label);
  if (type.format) {
    const Pattern &original = pattern(index);
    LoomSparse &sparse = execution.memory.array<LoomSparse>(1).front();
    sparse = {&original, nullptr, original.entryCount()};
    bound[index] = {&sparse, original.shape.data(), nullptr};
    return;
  }
  Sizes shape(tensor.shape, tensor.ndim);
  int64_t *strides = execution.memory.array<int64_t>(shape.size()).data();
  fillRowMajor(shape, strides);
  views[index] = layOut(shape, strides, bytesOf(tensor.dtype), false, label);
  bound[index] = {nullptr, shape.data(), strides};
}

bool Arguments::overlap(const View &view, const View *except) const {
  for (size_t i = 0; i < given.size(); ++i)
    if ((&views[i] != except && mayOverlap(view, views[i])) ||
        overlapsPattern(view, given[i]))
      return true;
  return false;
}

} // namespace einloom::runtime
