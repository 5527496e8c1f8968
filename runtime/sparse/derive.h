// LoomContext.derive: the ways in which generated code asks for a pattern.
#ifndef EINLOOM_RUNTIME_SPARSE_DERIVE_H
#define EINLOOM_RUNTIME_SPARSE_DERIVE_H

#include "runtime/sparse/pattern.h"

namespace einloom::runtime {

// An input that is a pattern is a LoomPattern.
PatternRef derive(int64_t derivation, const LoomFormat &wanted,
                  const int64_t *sizes, const int64_t *integers,
                  const void *const *inputs);

} // namespace einloom::runtime

#endif
