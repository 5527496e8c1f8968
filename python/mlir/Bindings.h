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
  bool isTypeError = false;
  std::string message;
  llvm::handleAllErrors(std::move(error), [&](const llvm::ErrorInfoBase &info) {
    isTypeError = info.convertToErrorCode() == kTypeError;
    message = info.message();
  });
  if (isTypeError)
    throw py::type_error(message);
  throw py::value_error(message);
}

template <class T>
T check(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

} // namespace einloom::python

#endif
