// The callables that users hold. They take their arguments straight from the
// interpreter, because pybind11's dispatch would cost as much as a small call.
#ifndef EINLOOM_PYTHON_CORE_ENTRY_POINTS_H
#define EINLOOM_PYTHON_CORE_ENTRY_POINTS_H

#include "python/core/support.h"

namespace einloom::python {

// Adds einsum, matmul, astype, and the type of a module's functions.
void bindEntryPoints(py::module_ &module);

} // namespace einloom::python

#endif
