#include "runtime/tensor/view.h"

#include "runtime/abi/abi.h"
#include "runtime/abi/element_types.h"
#include "runtime/memory/temporaries.h"
#include "runtime/support/error.h"

#include <algorithm>
#include <cstdlib>

namespace einloom::runtime {
namespace {

// Wraps where a signed product would be undefined.
int64_t times(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) *
                              static_cast<uint64_t>(b));
}

// Pinned memory is ordinary memory that a GPU can also reach.
bool isHostMemory(DLDeviceType type) {
  return type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost;
}

} // namespace

void checkReadable(const DLTensor &tensor, const Label &label) {
  if (!isHostMemory(tensor.device.device_type))
    fail(EINLOOM_ERROR_BUFFER, label, " is on ", describe(tensor.device),
         ", expected the CPU");
  if (tensor.ndim < 0 || tensor.ndim > abi::kMaxRank)
    fail(EINLOOM_ERROR_VALUE, label, " has ", tensor.ndim,
         " dimensions, expected 0 to ", abi::kMaxRank);
  if (tensor.ndim > 0 && !tensor.shape)
    fail(EINLOOM_ERROR_VALUE, label, " has ", tensor.ndim,
         " dimensions but no shape");
}

View viewOf(const DLTensor &tensor, uint64_t flags, const Label &label,
            Temporaries &memory) {
  Sizes shape(tensor.shape, tensor.ndim);
  int64_t *strides = tensor.strides;
  if (!strides) {
    strides = memory.array<int64_t>(shape.size()).data();
    fillRowMajor(shape, strides);
  }
  View view = layOut(shape, strides, bytesOf(tensor.dtype),
                     isPacked(tensor.dtype, flags), label);
  if (tensor.data)
    view.data = static_cast<std::byte *>(tensor.data) + tensor.byte_offset;
  else if (!view.empty)
    fail(EINLOOM_ERROR_BUFFER, label, " has shape ", describe(shape),
         " but no data");
  return view;
}

View layOut(Sizes shape, const int64_t *strides, int elementBytes, bool packed,
            const Label &label) {
  View view{nullptr, shape, strides, elementBytes, packed, false, 0, 0};
  int64_t count = 1, lowest = 0, highest = 0;
  bool overflow = false;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] < 0)
      fail(EINLOOM_ERROR_VALUE, label, " has the negative size ", shape[i],
           " in dimension ", i);
    view.empty |= shape[i] == 0;
    int64_t reach = 0;
    overflow |= __builtin_mul_overflow(count, shape[i], &count);
    overflow |= __builtin_mul_overflow(shape[i] - 1, strides[i], &reach);
    overflow |=
        __builtin_add_overflow(lowest, std::min<int64_t>(reach, 0), &lowest);
    overflow |=
        __builtin_add_overflow(highest, std::max<int64_t>(reach, 0), &highest);
  }
  if (view.empty)
    return view;

  // Beyond any address space, yet safe to add and to scale by an element.
  constexpr int64_t kMaxReach = int64_t{1} << 57;
  if (overflow || lowest < -kMaxReach || highest > kMaxReach)
    fail(EINLOOM_ERROR_MEMORY, label, " is too large to address: it has shape ",
         describe(shape), " and strides ", describe({strides, shape.size()}));
  view.begin = packed ? lowest >> 1 : lowest * elementBytes;
  view.end = packed ? (highest >> 1) + 1 : (highest + 1) * elementBytes;
  return view;
}

void fillRowMajor(Sizes shape, int64_t *strides) {
  int64_t stride = 1;
  for (size_t i = shape.size(); i-- > 0;) {
    strides[i] = stride;
    stride = times(stride, std::max<int64_t>(shape[i], 1));
  }
}

bool stridesFit(Sizes shape, const int64_t *strides, const int64_t *wanted) {
  bool fit = true;
  int64_t rowMajor = 1;
  for (size_t i = shape.size(); i-- > 0; rowMajor = times(rowMajor, shape[i])) {
    if (shape[i] == 0)
      return true;
    int64_t expected = wanted ? wanted[i] : rowMajor;
    fit &= shape[i] == 1 || expected == LOOM_DYNAMIC ||
           expected == (strides ? strides[i] : rowMajor);
  }
  return fit;
}

bool mayOverlap(const View &first, const View &second) {
  auto address = [](const View &view, int64_t offset) {
    return reinterpret_cast<uintptr_t>(view.data) + offset;
  };
  return !first.empty && !second.empty &&
         address(first, first.begin) < address(second, second.end) &&
         address(second, second.begin) < address(first, first.end);
}

// Elements are distinct if each stride steps over all the shorter ones' reach.
bool mayOverlapItself(const View &view) {
  if (view.empty)
    return false;
  for (size_t i = 0; i < view.shape.size(); ++i) {
    if (view.shape[i] == 1)
      continue;
    int64_t stride = std::abs(view.strides[i]), reach = 0;
    for (size_t j = 0; j < view.shape.size(); ++j)
      if (j != i && view.shape[j] > 1 && std::abs(view.strides[j]) <= stride)
        reach += (view.shape[j] - 1) * std::abs(view.strides[j]);
    if (stride <= reach)
      return true;
  }
  return false;
}

} // namespace einloom::runtime
