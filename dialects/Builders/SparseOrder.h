// Splits an equation with sparse operands into steps, none of which leaves a
// dense tensor over the dimensions of a sparse one. So a step may have any
// number of inputs.
//
//   ij,jk,kl->il with a sparse ij  =>  ij,jk->ik  then  ik,kl->il
//   ij,ik,jk->ij with a sparse ij  =>  one step
#ifndef EINLOOM_DIALECTS_BUILDERS_SPARSEORDER_H
#define EINLOOM_DIALECTS_BUILDERS_SPARSEORDER_H

#include "dialects/Builders/ContractionOrder.h"

namespace einloom {

/// `isSparse` has a flag for each operand, and last one for the result.
llvm::SmallVector<ContractionStep>
orderSparseContractions(const Equation &equation,
                        llvm::ArrayRef<bool> isSparse);

} // namespace einloom

#endif
