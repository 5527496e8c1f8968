// Sparse tensors in C++: making, converting, reading and writing them.
#ifndef EINLOOM_SPARSE_HPP
#define EINLOOM_SPARSE_HPP

#include "io.h"
#include "tensor.hpp"

#include <optional>

namespace einloom {

// A name such as "csr", or a list of levels such as a signature has.
struct Format : EinloomFormat {
  Format(const char *name, int32_t indexBits = 0)
      : EinloomFormat{name, indexBits, 0, nullptr} {}
  Format(const EinloomFormat &format) : EinloomFormat(format) {}
};

// A Tensor that has a pattern.
class SparseTensor : public Tensor {
public:
  // Throws if `tensor` is dense.
  explicit SparseTensor(Tensor tensor) : Tensor(std::move(tensor)) {
    if (!pattern())
      throw Error(EINLOOM_ERROR_TYPE, "the tensor is dense, expected sparse");
  }

  // These two check and copy. They put entries in order, and add duplicates.
  // `coordinates` has the shape (entries, rank), and counts from 0.
  static SparseTensor fromCoo(Operand coordinates, Operand values,
                              const Shape &shape, Format format = "coo") {
    EinloomSparse made;
    detail::check(einloom_sparse_from_coo(
        static_cast<int32_t>(shape.size()), shape.data(),
        coordinates.argument.tensor, values.argument.tensor, &format, nullptr,
        &made));
    return SparseTensor(made);
  }
  static SparseTensor fromCsr(Operand positions, Operand columns,
                              Operand values, const Shape &shape) {
    const EinloomLevelArrays arrays[] = {
        {nullptr, nullptr},
        {positions.argument.tensor, columns.argument.tensor}};
    EinloomPatternParts parts{static_cast<int32_t>(shape.size()), shape.data(),
                              Format("csr"), arrays};
    EinloomSparse made;
    detail::check(
        einloom_sparse_create(&parts, values.argument.tensor, nullptr, &made));
    return SparseTensor(made);
  }

  // These two need the library einloom::io.
  static SparseTensor read(const std::string &path, Format format = "coo",
                           std::optional<DLDataType> dtype = std::nullopt) {
    EinloomSparse made;
    detail::check(einloom_sparse_read(detail::cString(path), &format,
                                      dtype ? &*dtype : nullptr, &made));
    return SparseTensor(made);
  }
  void write(const std::string &path) const {
    detail::check(
        einloom_sparse_write(detail::cString(path), pattern(), &view()));
  }

  const EinloomPatternParts &parts() const {
    return *einloom_pattern_parts(pattern());
  }

  Tensor values() const {
    Tensor dense = *this;
    dense.entries = nullptr;
    return dense;
  }

  // Shares this pattern and those values, with no copy.
  SparseTensor withValues(Tensor values) const {
    if (values.view().ndim != 1 || values.size() != size())
      throw Error(EINLOOM_ERROR_VALUE,
                  "the values must be a vector of " + std::to_string(size()));
    values.entries = entries;
    return SparseTensor(std::move(values));
  }

  SparseTensor convert(Format format) const {
    EinloomSparse made;
    detail::check(
        einloom_sparse_convert(pattern(), &view(), &format, nullptr, &made));
    return SparseTensor(made);
  }

  // As int64 of the shape (entries, rank), in the order of the values.
  Tensor coordinates() const {
    DLManagedTensorVersioned *made;
    detail::check(einloom_pattern_to_coo(pattern(), &made));
    return Tensor(made);
  }

  Tensor toDense() const {
    DLManagedTensorVersioned *made;
    detail::check(einloom_sparse_to_dense(pattern(), &view(), &made));
    return Tensor(made);
  }

private:
  explicit SparseTensor(EinloomSparse made)
      : Tensor(made.values, made.pattern) {}
};

} // namespace einloom

#endif
