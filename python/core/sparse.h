// The runtime's functions that make, convert, read and write sparse tensors.
#ifndef EINLOOM_PYTHON_CORE_SPARSE_H
#define EINLOOM_PYTHON_CORE_SPARSE_H

#include "python/core/support.h"

namespace einloom::python {

void bindSparse(py::module_ &module);

} // namespace einloom::python

#endif
