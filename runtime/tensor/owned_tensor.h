// A result that the runtime allocates. It refers to nothing else, so it may
// outlive its module, and any thread may run its deleter.
#ifndef EINLOOM_RUNTIME_TENSOR_OWNED_TENSOR_H
#define EINLOOM_RUNTIME_TENSOR_OWNED_TENSOR_H

#include "runtime/abi/element_types.h"
#include "runtime/memory/block.h"
#include "runtime/tensor/view.h"

namespace einloom::runtime {

class OwnedTensor : public DLManagedTensorVersioned {
public:
  // Row-major, and packed unless `wanted` has DLPack's flag for padding.
  static OwnedTensor *create(DLDataType type, Sizes shape, uint64_t wanted,
                             const Label &label, const Allocator &lent = {}) {
    return new OwnedTensor(type, shape, wanted, label, lent);
  }

  View view;

private:
  OwnedTensor(DLDataType type, Sizes sizes, uint64_t wanted, const Label &label,
              const Allocator &lent);

  Block block;
  std::array<int64_t, abi::kMaxRank> shape;
  std::array<int64_t, abi::kMaxRank> strides;
};

} // namespace einloom::runtime

#endif
