#include "runtime/tensor/owned_tensor.h"

#include <algorithm>

namespace einloom::runtime {

OwnedTensor::OwnedTensor(DLDataType type, Sizes sizes, uint64_t wanted,
                         const Label &label, const Allocator &lent) {
  std::ranges::copy(sizes, shape.begin());
  fillRowMajor(sizes, strides.data());
  view = layOut({shape.data(), sizes.size()}, strides.data(), bytesOf(type),
                isPacked(type, wanted), label);
  block = Block(view.end, lent);
  view.data = block.data();
  if (view.packed && !view.empty)
    view.data[view.end - 1] = {}; // Its high half may hold no element.

  version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  manager_ctx = this;
  deleter = [](DLManagedTensorVersioned *self) {
    delete static_cast<OwnedTensor *>(self);
  };
  flags =
      type.bits < 8 ? wanted & DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED : 0;
  dl_tensor = {.data = view.data,
               .device = {kDLCPU, 0},
               .ndim = static_cast<int32_t>(sizes.size()),
               .dtype = type,
               .shape = shape.data(),
               .strides = strides.data(),
               .byte_offset = 0};
}

} // namespace einloom::runtime
