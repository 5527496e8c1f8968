// Copies between any two layouts, packing or unpacking 4-bit elements.
#ifndef EINLOOM_RUNTIME_TENSOR_COPY_H
#define EINLOOM_RUNTIME_TENSOR_COPY_H

#include "runtime/tensor/view.h"

namespace einloom::runtime {

// The views have one shape and element type, and do not overlap each other.
void copy(const View &from, const View &to);

} // namespace einloom::runtime

#endif
