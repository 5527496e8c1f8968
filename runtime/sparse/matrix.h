// The arrays of a pattern that has a dense level and then a compressed one.
#ifndef EINLOOM_RUNTIME_SPARSE_MATRIX_H
#define EINLOOM_RUNTIME_SPARSE_MATRIX_H

#include "runtime/sparse/pattern.h"

namespace einloom::runtime {

template <typename Index>
struct Matrix {
  explicit Matrix(const Pattern &pattern)
      : positions(pattern.arrays[1].positions.as<Index>()),
        columns(pattern.arrays[1].coordinates.as<Index>()),
        entries(pattern.entryCount()) {}

  std::span<const Index> rows(int64_t begin, int64_t end) const {
    return {columns + positions[begin], columns + positions[end]};
  }
  std::span<const Index> row(int64_t i) const { return rows(i, i + 1); }

  const Index *positions, *columns;
  int64_t entries;
};

} // namespace einloom::runtime

#endif
