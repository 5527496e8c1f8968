// Reads the DLPack tensors that a caller gives as indices and as values.
#ifndef EINLOOM_RUNTIME_SPARSE_GIVEN_H
#define EINLOOM_RUNTIME_SPARSE_GIVEN_H

#include "runtime/abi/element_types.h"
#include "runtime/sparse/points.h"

namespace einloom::runtime {

// Both borrow integers of 32 or 64 bits, and keep `owner` alive meanwhile. They
// copy other integers. The second takes a matrix with `rank` columns.
IndexArray readVector(const DLTensor &tensor, const Label &label,
                      const Memory &owner);
Columns readColumns(const DLTensor &tensor, int64_t rank, const Label &label,
                    const Memory &owner);

// The elements of a tensor, in row-major order.
class GivenValues {
public:
  // Refuses a tensor that does not have `count` of them.
  GivenValues(const DLTensor &tensor, int64_t count);

  const std::byte *data() const { return elements; }
  bool isCopy() const { return copied != nullptr; }

  const abi::ElementType &type;

private:
  const std::byte *elements;
  Memory copied;
};

} // namespace einloom::runtime

#endif
