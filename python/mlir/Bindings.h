// What the files of the `einloom._mlir` extension share.
#ifndef EINLOOM_PYTHON_MLIR_BINDINGS_H
#define EINLOOM_PYTHON_MLIR_BINDINGS_H

#include "dialects/Builders/Errors.h"

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace einloom::python {

namespace py = pybind11;

/// Raises a builder's error as the Python exception that it stands for.
inline void check(llvm::Error error) {
  if (!error)
    return;
  PyObject *type = PyExc_ValueError;
  std::string message;
  llvm::handleAllErrors(std::move(error), [&](const llvm::ErrorInfoBase &info) {
    if (info.convertToErrorCode() == kTypeError)
      type = PyExc_TypeError;
    else if (info.convertToErrorCode() == kMemoryError)
      type = PyExc_MemoryError;
    message = info.message();
  });
  py::set_error(type, message.c_str());
  throw py::error_already_set();
}

template <class T>
T check(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

/// What tells one MLIR object from another, for `==` and `hash`.
inline uintptr_t toId(const void *pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

void bindAttributes(py::module_ &m);
void bindOperations(py::module_ &m);
void bindBuilders(py::module_ &m);

} // namespace einloom::python

#endif
