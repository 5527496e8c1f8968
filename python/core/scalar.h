// Python's numbers as operands. They are weak: a number takes the type of the
// argument that it is passed to.
#ifndef EINLOOM_PYTHON_CORE_SCALAR_H
#define EINLOOM_PYTHON_CORE_SCALAR_H

#include "python/core/support.h"

namespace einloom::python {

// Room for one element of any type.
struct alignas(16) ScalarStorage {
  std::array<std::byte, 16> bytes;
};

// The widest type of a number's kind, or null if `object` is not a number.
const ElementType *naturalType(py::handle object);

// Rounds a number to a float type, but refuses one that an integer type cannot
// hold. A `signless` integer holds the values of either signedness.
ScalarStorage convertScalar(py::handle number, const ElementType &type,
                            bool signless, const Role &role);

} // namespace einloom::python

#endif
