// LOOM_DERIVE_PRODUCT: where the product of two sparse matrices has entries.
#ifndef EINLOOM_RUNTIME_SPARSE_PRODUCT_H
#define EINLOOM_RUNTIME_SPARSE_PRODUCT_H

#include "runtime/sparse/pattern.h"

namespace einloom::runtime {

// All three have a dense level, which counts as the rows, and a compressed one.
PatternRef product(const Format &format, Sizes shape, const Pattern &left,
                   const Pattern &right);

} // namespace einloom::runtime

#endif
