// A tensor whose description has been checked, with DLPack's options resolved:
// the strides exist, the offset is applied, and no address overflows.
#ifndef EINLOOM_RUNTIME_TENSOR_VIEW_H
#define EINLOOM_RUNTIME_TENSOR_VIEW_H

#include "runtime/tensor/describe.h"

#include <cstddef>

namespace einloom::runtime {

class Temporaries;

using Sizes = std::span<const int64_t>;

struct View {
  std::byte *data; // element (0, ..., 0)
  Sizes shape;
  const int64_t *strides;
  int elementBytes;
  bool packed; // two 4-bit elements to a byte, which strides count in halves
  bool empty;
  // The bytes that the elements lie within, relative to `data`.
  int64_t begin;
  int64_t end;
};

constexpr int bytesOf(DLDataType type) { return (type.bits + 7) / 8; }

constexpr bool isPacked(DLDataType type, uint64_t flags) {
  return type.bits < 8 && !(flags & DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED);
}

// Refuses memory that the CPU cannot reach, and a rank past the limit.
void checkReadable(const DLTensor &tensor, const Label &label);

// `tensor` has passed checkReadable. Strides that it lacks go in `memory`.
View viewOf(const DLTensor &tensor, uint64_t flags, const Label &label,
            Temporaries &memory);

// A view with no data yet, which refers to `shape` and `strides`. It refuses
// negative sizes, and sizes or strides that overflow.
View layOut(Sizes shape, const int64_t *strides, int elementBytes, bool packed,
            const Label &label);

// Sizes that overflow give strides that layOut refuses.
void fillRowMajor(Sizes shape, int64_t *strides);

// Whether `strides` are the `wanted` ones, wherever that matters. Null stands
// for row-major, and a wanted stride may be LOOM_DYNAMIC.
bool stridesFit(Sizes shape, const int64_t *strides, const int64_t *wanted);

// Both may say yes of views whose elements only interleave.
bool mayOverlap(const View &first, const View &second);
bool mayOverlapItself(const View &view);

} // namespace einloom::runtime

#endif
