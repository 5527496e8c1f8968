// The two general questions of a join: where do all these operands have an
// entry, and which entry has this one here? They suit any formats.
#ifndef EINLOOM_RUNTIME_SPARSE_MATCH_H
#define EINLOOM_RUNTIME_SPARSE_MATCH_H

#include "runtime/sparse/points.h"

namespace einloom::runtime {

struct JoinOperand {
  const Pattern *pattern;
  Sizes dimensions; // of the result, one for each of the pattern's
};

// The indices of the points of `shape` at which every operand has an entry, in
// no particular order. It keeps no partial matches.
Columns commonPoints(std::span<const JoinOperand> operands, Sizes shape,
                     int bits);

// The operand's entry at each of these indices, or -1.
IndexArray lookUp(const JoinOperand &operand, const Columns &indices);

} // namespace einloom::runtime

#endif
