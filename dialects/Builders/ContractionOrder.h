// Splits an equation into contractions of one or two tensors, in an order that
// takes few multiplications.
//
//   ij,jk,k->i  =>  jk,k->j  then  ij,j->i
#ifndef EINLOOM_DIALECTS_BUILDERS_CONTRACTIONORDER_H
#define EINLOOM_DIALECTS_BUILDERS_CONTRACTIONORDER_H

#include "dialects/Builders/Equation.h"

#include <bitset>

namespace einloom {

using IndexSet = std::bitset<kIndexCount>;

IndexSet toSet(const Subscripts &subscripts);

/// The product of the indices' sizes, with a guess for each unknown one.
double countPoints(const Equation &equation, const IndexSet &set);

/// Tensors are numbered: the operands first, then the result of each step.
struct ContractionStep {
  llvm::SmallVector<size_t, 2> inputs;
  Subscripts result;
};

/// The last step gives the result of the equation.
llvm::SmallVector<ContractionStep> orderContractions(const Equation &equation);

} // namespace einloom

#endif
