// Tensors with shared ownership: a copy refers to the same memory.
#ifndef EINLOOM_TENSOR_HPP
#define EINLOOM_TENSOR_HPP

#include "error.hpp"
#include "sparse.h"

#include <complex>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace einloom {

using Shape = std::vector<int64_t>;

// DLPack's name for bool, an integer, float, double or a std::complex.
template <typename Element>
constexpr DLDataType dtypeOf() {
  using T = std::remove_cv_t<Element>;
  constexpr uint8_t kBits = 8 * sizeof(T);
  if constexpr (std::is_same_v<T, bool>) {
    return {kDLBool, kBits, 1};
  } else if constexpr (std::is_integral_v<T>) {
    return {std::is_signed_v<T> ? kDLInt : kDLUInt, kBits, 1};
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return {kDLFloat, kBits, 1};
  } else {
    static_assert(std::is_same_v<T, std::complex<float>> ||
                      std::is_same_v<T, std::complex<double>>,
                  "use a DLTensor for this element type");
    return {kDLComplex, kBits, 1};
  }
}

class Tensor {
public:
  // Takes `managed` over. A `pattern`, whose reference it takes over too, makes
  // it the values of a sparse tensor.
  explicit Tensor(DLManagedTensorVersioned *managed,
                  const EinloomPattern *pattern = nullptr) {
    std::unique_ptr<const EinloomPattern, void (*)(const EinloomPattern *)>
        reference(pattern, einloom_pattern_release);
    if (!managed)
      throw Error(EINLOOM_ERROR_VALUE, "the managed tensor is null");
    storage.reset(managed, [](DLManagedTensorVersioned *self) {
      if (self->deleter)
        self->deleter(self);
    });
    if (reference)
      entries = std::move(reference);
  }

  // Owns `elements`, which are in row-major order.
  template <typename T>
  Tensor(std::vector<T> elements, Shape shape) {
    auto owner = std::make_shared<std::vector<T>>(std::move(elements));
    size_t count = owner->size();
    *this = rowMajor(owner->data(), std::move(shape), owner);
    if (static_cast<size_t>(size()) != count)
      throw Error(EINLOOM_ERROR_VALUE,
                  "the vector has " + std::to_string(count) +
                      " elements, but the shape has " + std::to_string(size()));
  }

  // Refers to row-major memory, which must outlive its use.
  template <typename T>
  static Tensor borrow(T *data, Shape shape) {
    return rowMajor(data, std::move(shape), nullptr);
  }

  // If it is sparse, these three describe the vector of its values.
  const DLTensor &view() const { return storage->dl_tensor; }
  uint64_t flags() const { return storage->flags; }
  int64_t size() const {
    int64_t count = 1;
    for (int32_t d = 0; d < view().ndim; ++d)
      count *= view().shape[d];
    return count;
  }

  Shape shape() const {
    if (!entries)
      return Shape(view().shape, view().shape + view().ndim);
    const EinloomPatternParts &parts = *einloom_pattern_parts(pattern());
    return Shape(parts.shape, parts.shape + parts.rank);
  }

  // The first element. Throws unless T is its type.
  template <typename T>
  T *data() const {
    DLDataType held = view().dtype, wanted = dtypeOf<T>();
    if (held.code != wanted.code || held.bits != wanted.bits || held.lanes != 1)
      throw Error(EINLOOM_ERROR_TYPE, "the tensor's elements have " +
                                          describe(held) + ", not " +
                                          describe(wanted));
    return reinterpret_cast<T *>(static_cast<char *>(view().data) +
                                 view().byte_offset);
  }

  // Null if it is dense.
  const EinloomPattern *pattern() const { return entries.get(); }

private:
  friend class SparseTensor;

  Tensor() = default;

  static std::string describe(DLDataType type) {
    return "DLPack code " + std::to_string(type.code) + " of " +
           std::to_string(type.bits) + " bits";
  }

  template <typename T>
  static Tensor rowMajor(T *data, Shape shape, std::shared_ptr<void> owner) {
    struct Storage : DLManagedTensorVersioned {
      Shape shape, strides;
      std::shared_ptr<void> owner;
    };
    auto made = std::make_shared<Storage>();
    made->owner = std::move(owner);
    made->shape = std::move(shape);
    made->strides.resize(made->shape.size());
    int64_t stride = 1;
    for (size_t d = made->shape.size(); d-- > 0;) {
      made->strides[d] = stride;
      if (made->shape[d] < 0 ||
          __builtin_mul_overflow(stride, made->shape[d], &stride))
        throw Error(EINLOOM_ERROR_VALUE, "the size of dimension " +
                                             std::to_string(d) +
                                             " is negative or too large");
    }
    made->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    made->flags = std::is_const_v<T> ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
    made->dl_tensor = {const_cast<std::remove_const_t<T> *>(data),
                       {kDLCPU, 0},
                       static_cast<int32_t>(made->shape.size()),
                       dtypeOf<T>(),
                       made->shape.data(),
                       made->strides.data(),
                       0};
    Tensor tensor;
    tensor.storage = std::move(made);
    return tensor;
  }

  std::shared_ptr<DLManagedTensorVersioned> storage;
  std::shared_ptr<const EinloomPattern> entries;
};

// Any of the things that a function takes, for the length of a call.
class Operand {
public:
  Operand(const DLTensor &tensor) : argument{&tensor, 0, nullptr, 0} {}
  Operand(const DLManagedTensorVersioned &tensor)
      : argument{&tensor.dl_tensor, tensor.flags, nullptr, 0} {}
  Operand(const Tensor &tensor)
      : argument{&tensor.view(), tensor.flags(), tensor.pattern(), 0} {}

  EinloomArgument argument;
};

} // namespace einloom

#endif
