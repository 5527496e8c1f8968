// A checked description of someone else's memory: the form that every kind of
// array takes before a kernel sees it.
#ifndef EINLOOM_PYTHON_CORE_VIEW_H
#define EINLOOM_PYTHON_CORE_VIEW_H

#include "python/core/support.h"

#include <array>

namespace einloom::python {

inline constexpr uint64_t kReadOnly = DLPACK_FLAG_BITMASK_READ_ONLY;
inline constexpr uint64_t kCopied = DLPACK_FLAG_BITMASK_IS_COPIED;
inline constexpr uint64_t kPadded = DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED;

struct View {
  // Most of the two arrays is never used, so a call does not clear them.
  // NOLINTNEXTLINE(modernize-use-equals-default)
  View() {}

  void *data = nullptr;
  const ElementType *type = nullptr;
  uint64_t flags = 0; // DLPack's
  int32_t rank = 0;
  std::array<int64_t, abi::kMaxRank> shape;
  std::array<int64_t, abi::kMaxRank> strides; // in elements

  // Refuses another device, an unknown type and a malformed description.
  void assign(const DLTensor &tensor, uint64_t flags, const Role &role);
  void setRank(int64_t rank, const Role &role);
  void setRowMajor();

  // The result points into this view.
  DLTensor toDLTensor() {
    return {.data = data,
            .device = {kDLCPU, 0},
            .ndim = rank,
            .dtype = {type->code, type->bits, 1},
            .shape = shape.data(),
            .strides = strides.data(),
            .byte_offset = 0};
  }

  std::span<const int64_t> sizes() const {
    return {shape.data(), size_t(rank)};
  }
  std::span<const int64_t> steps() const {
    return {strides.data(), size_t(rank)};
  }
  bool isEmpty() const;
  bool isRowMajor() const;
  // Whether two elements share a byte.
  bool isPacked() const { return type->bits < 8 && !(flags & kPadded); }
};

// Throws unless the CPU can reach memory of that DLDeviceType.
void checkDevice(int64_t type, int64_t id, const Role &role);

[[noreturn]] void failUnsupportedType(std::string_view name, const Role &role);

} // namespace einloom::python

#endif
