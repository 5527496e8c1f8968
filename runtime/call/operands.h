// Checks a caller's tensor against a function's signature, and copies an
// argument that the function cannot read where it is.
#ifndef EINLOOM_RUNTIME_CALL_OPERANDS_H
#define EINLOOM_RUNTIME_CALL_OPERANDS_H

#include "einloom/einloom.h"
#include "runtime/tensor/view.h"

namespace einloom::runtime {

// Checks the device, the element type and the shape.
void checkType(const DLTensor &tensor, const EinloomType &type,
               const Label &label);

// Checks all but the layout.
View checkOperand(const DLTensor &tensor, uint64_t flags,
                  const EinloomType &type, const Label &label,
                  Temporaries &memory);

// Refuses a shape that differs from `expected` in its rank or a static size.
void checkShape(Sizes shape, Sizes expected, const Label &label);

// Refuses the values of a sparse operand unless they are a vector of `count`.
void checkValueCount(const DLTensor &values, int64_t count, const Label &label);

// A copy of `argument` with a byte for each element, in the layout of `type`.
View stageArgument(const View &argument, const EinloomType &type,
                   const Label &label, Temporaries &memory);

} // namespace einloom::runtime

#endif
