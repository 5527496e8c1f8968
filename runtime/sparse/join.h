// LOOM_DERIVE_JOIN: conversions, unions, intersections and all their mixtures.
#ifndef EINLOOM_RUNTIME_SPARSE_JOIN_H
#define EINLOOM_RUNTIME_SPARSE_JOIN_H

#include "runtime/sparse/match.h"

namespace einloom::runtime {

// A clause has a bit for each of its operands. The result has their sources.
PatternRef join(const Format &format, Sizes shape,
                std::span<const JoinOperand> operands,
                std::vector<uint64_t> clauses);

} // namespace einloom::runtime

#endif
