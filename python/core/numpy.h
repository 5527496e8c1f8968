// NumPy arrays in and out, through NumPy's own structures. That is quicker
// than a capsule, and reaches the types of ml_dtypes, which DLPack does not.
#ifndef EINLOOM_PYTHON_CORE_NUMPY_H
#define EINLOOM_PYTHON_CORE_NUMPY_H

#include "python/core/view.h"

namespace einloom::python::numpy {

void initialize();

// Subclasses do not count: they may mean more than their memory says.
bool isArray(py::handle object);

// A NumPy scalar as a 0-d array, and null for anything else.
py::object scalarToArray(py::handle object);

// False if the array's byte order or strides need a copy.
bool read(py::handle array, View &view, const Role &role);

// An array over the memory of `view`, which `owner` keeps alive.
py::object wrap(const View &view, py::object owner);

// A row-major array with the elements of `view`.
py::object copy(const View &view);

} // namespace einloom::python::numpy

#endif
