#include "runtime/sparse/given.h"

#include "runtime/memory/temporaries.h"
#include "runtime/support/error.h"
#include "runtime/tensor/copy.h"

#include <cstring>

namespace einloom::runtime {
namespace {

constexpr uint64_t kPadded = DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED;
constexpr Label kValues{"a sparse tensor", "the array of values"};

View viewOfIndices(const DLTensor &tensor, int rank, const Label &label,
                   Temporaries &memory) {
  checkReadable(tensor, label);
  DLDataType dtype = tensor.dtype;
  const abi::ElementType *type = abi::findElementType(dtype.code, dtype.bits);
  if (!type || !type->isInteger() || type->storageOnly || dtype.lanes != 1)
    fail(EINLOOM_ERROR_TYPE, label, " has type ", describe(dtype),
         ", expected integers");
  if (tensor.ndim != rank)
    fail(EINLOOM_ERROR_VALUE, label, " has shape ",
         describe(Sizes(tensor.shape, tensor.ndim)), ", expected ",
         rank == 1 ? "a vector" : "(entries, rank)");
  return viewOf(tensor, 0, label, memory);
}

// Runs down the first dimension of `view`, from the element at `offset`.
IndexArray columnOf(const View &view, int64_t offset, DLDataType type,
                    const Memory &owner) {
  int64_t size = view.shape[0], bytes = view.elementBytes;
  int64_t stride = size > 1 ? view.strides[0] : 1;
  int bits = type.bits + (type.code == kDLUInt) > 32 ? 64 : 32;
  if (view.empty)
    return IndexArray::allocate(0, bits);
  std::byte *data = view.data + offset * bytes;
  if (type.code == kDLInt && type.bits == bits &&
      reinterpret_cast<uintptr_t>(data) % bytes == 0)
    return {Memory(owner, data), size, stride, bits, true};
  return tabulate(size, bits, 8, [=](int64_t i) {
    uint64_t value = 0;
    std::memcpy(&value, data + i * stride * bytes, bytes);
    int unused = 64 - type.bits;
    return type.code == kDLInt
               ? static_cast<int64_t>(value << unused) >> unused
               : static_cast<int64_t>(std::min<uint64_t>(value, INT64_MAX));
  });
}

const abi::ElementType &elementTypeOf(const DLTensor &values) {
  DLDataType dtype = values.dtype;
  const abi::ElementType *type = abi::findElementType(dtype.code, dtype.bits);
  if (!type || dtype.lanes != 1)
    fail(EINLOOM_ERROR_TYPE, kValues, " has the unsupported type ",
         describe(dtype));
  return *type;
}

} // namespace

IndexArray readVector(const DLTensor &tensor, const Label &label,
                      const Memory &owner) {
  Temporaries memory;
  return columnOf(viewOfIndices(tensor, 1, label, memory), 0, tensor.dtype,
                  owner);
}

Columns readColumns(const DLTensor &tensor, int64_t rank, const Label &label,
                    const Memory &owner) {
  Temporaries memory;
  View view = viewOfIndices(tensor, 2, label, memory);
  if (view.shape[1] != rank)
    fail(EINLOOM_ERROR_VALUE, label, " has shape ", describe(view.shape),
         ", expected (entries, ", rank, ")");
  Columns columns;
  for (int64_t i = 0; i < rank; ++i)
    columns.push_back(columnOf(view, i * view.strides[1], tensor.dtype, owner));
  return columns;
}

GivenValues::GivenValues(const DLTensor &tensor, int64_t count)
    : type(elementTypeOf(tensor)) {
  checkReadable(tensor, kValues);
  Temporaries memory;
  View view = viewOf(tensor, kPadded, kValues, memory);
  if (volumeOf(view.shape) != count)
    fail(EINLOOM_ERROR_VALUE, kValues, " has shape ", describe(view.shape),
         ", expected a value for each of ", count, " entries");
  elements = view.data;
  if (stridesFit(view.shape, view.strides, nullptr))
    return;
  std::array<int64_t, abi::kMaxRank> strides;
  fillRowMajor(view.shape, strides.data());
  View rowMajor =
      layOut(view.shape, strides.data(), type.bytes(), false, kValues);
  copied = allocateMemory(count, type.bytes());
  elements = rowMajor.data = static_cast<std::byte *>(copied.get());
  copy(view, rowMajor);
}

} // namespace einloom::runtime
