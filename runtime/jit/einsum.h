// The kernels behind einsum() in C and C++. Each is specialised on the sizes of
// its first call, and a size becomes dynamic once it has varied.
#ifndef EINLOOM_RUNTIME_JIT_EINSUM_H
#define EINLOOM_RUNTIME_JIT_EINSUM_H

#include "runtime/jit/jit.h"

#include <span>

namespace einloom::jit {

// A module whose one function takes these operands. `dtype` may be null.
std::shared_ptr<EinloomModule>
einsumModule(const std::string &compiler, std::string_view equation,
             std::span<const EinloomArgument> operands,
             const DLDataType *dtype);

} // namespace einloom::jit

#endif
