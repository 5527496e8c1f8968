// Finds rows of a product by sorting their terms, on the x86 CPUs that have
// AVX2. It suits rows with few terms in the same column.
#ifndef EINLOOM_RUNTIME_SPARSE_ROW_SORTER_H
#define EINLOOM_RUNTIME_SPARSE_ROW_SORTER_H

#include "runtime/sparse/matrix.h"

namespace einloom::runtime {

// Writes the columns of `rows` to `out`, and each one's length to lengths[row].
// Returns their sum. The rows' number of `terms`, and every column, fit 31
// bits.
template <typename Index>
int64_t sortRows(Matrix<Index> left, Matrix<Index> right, Chunk rows,
                 int64_t terms, Index *out, Index *lengths);

} // namespace einloom::runtime

#endif
