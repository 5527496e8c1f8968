// A framework's own sparse object as the operand of one call.
//
// Its arrays are checked at every call, and Python would take ten times as long
// as that for a small matrix. So _sparse/splitters.py only names the arrays.
// Whatever is unusual about them, or wrong, is left to its general way.
#ifndef EINLOOM_PYTHON_CORE_BORROWED_H
#define EINLOOM_PYTHON_CORE_BORROWED_H

#include "python/core/pattern.h"

namespace einloom::python {

// False, with `parts` as it was, unless `object` is such an object.
bool borrowMatrix(py::handle object, SparseParts &parts, const Role &role);

} // namespace einloom::python

#endif
