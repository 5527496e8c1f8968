#include "runtime/call/operands.h"

#include "runtime/memory/temporaries.h"
#include "runtime/support/error.h"
#include "runtime/tensor/copy.h"

#include <algorithm>

namespace einloom::runtime {
namespace {

void checkElementType(DLDataType given, const EinloomType &type,
                      const Label &label) {
  DLDataType expected = type.dtype;
  bool codeFits = type.signless ? given.code == kDLInt || given.code == kDLUInt
                                : given.code == expected.code;
  if (codeFits && given.bits == expected.bits && given.lanes == 1)
    return;
  fail(EINLOOM_ERROR_TYPE, label, " has type ", describe(given), ", expected ",
       type.signless
           ? concat(describe(DLDataType{kDLInt, expected.bits, 1}), " or ",
                    describe(DLDataType{kDLUInt, expected.bits, 1}))
           : describe(expected));
}

// Keeps the static strides, and lays the dynamic ones out around them.
void chooseStrides(Sizes shape, const int64_t *wanted,
                   std::span<int64_t> strides, const Label &label) {
  for (size_t i = 0; i < shape.size(); ++i)
    strides[i] = wanted[i] == EINLOOM_DYNAMIC ? 0 : wanted[i];
  for (size_t i = shape.size(); i-- > 0;) {
    if (wanted[i] != EINLOOM_DYNAMIC)
      continue;
    View sofar = layOut(shape, strides.data(), 1, false, label);
    strides[i] = sofar.end - sofar.begin;
  }
}

} // namespace

void checkShape(Sizes shape, Sizes expected, const Label &label) {
  auto fits = [](int64_t size, int64_t wanted) {
    return size == wanted || wanted == EINLOOM_DYNAMIC;
  };
  if (!std::ranges::equal(shape, expected, fits))
    fail(EINLOOM_ERROR_VALUE, label, " has shape ", describe(shape),
         ", expected ", describe(expected));
}

void checkType(const DLTensor &tensor, const EinloomType &type,
               const Label &label) {
  checkReadable(tensor, label);
  checkElementType(tensor.dtype, type, label);
  checkShape(Sizes(tensor.shape, tensor.ndim), Sizes(type.shape, type.rank),
             label);
}

View checkOperand(const DLTensor &tensor, uint64_t flags,
                  const EinloomType &type, const Label &label,
                  Temporaries &memory) {
  checkType(tensor, type, label);
  return viewOf(tensor, flags, label, memory);
}

void checkValueCount(const DLTensor &values, int64_t count,
                     const Label &label) {
  checkReadable(values, label);
  if (values.ndim != 1 || values.shape[0] != count)
    fail(EINLOOM_ERROR_VALUE, label, " has values of shape ",
         describe(Sizes(values.shape, values.ndim)), ", expected ",
         describe({&count, 1}), ": one for each entry of its pattern");
}

View stageArgument(const View &argument, const EinloomType &type,
                   const Label &label, Temporaries &memory) {
  Sizes shape = argument.shape;
  // Equal strides repeat the same elements, so they may overlap themselves.
  bool sameStrides = stridesFit(shape, argument.strides, type.strides);
  std::span<int64_t> strides = memory.array<int64_t>(shape.size());
  if (sameStrides)
    std::copy_n(argument.strides, shape.size(), strides.begin());
  else if (type.strides)
    chooseStrides(shape, type.strides, strides, label);
  else
    fillRowMajor(shape, strides.data());

  View staged =
      layOut(shape, strides.data(), argument.elementBytes, false, label);
  if (!sameStrides && mayOverlapItself(staged))
    fail(EINLOOM_ERROR_VALUE, label, " has strides ",
         describe({argument.strides, shape.size()}), ", expected ",
         describe({type.strides, shape.size()}));
  staged.data = memory.allocate(staged.end - staged.begin) - staged.begin;
  copy(argument, staged);
  return staged;
}

} // namespace einloom::runtime
