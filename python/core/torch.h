// Ordinary PyTorch tensors in and out, through DLPack's C exchange API.
//
// That API checks nothing, so this file lets through only tensors that are no
// more than their memory. The rest go to _torch.py, which also turns this path
// on when it meets its first tensor.
#ifndef EINLOOM_PYTHON_CORE_TORCH_H
#define EINLOOM_PYTHON_CORE_TORCH_H

#include "python/core/tensor.h"

namespace einloom::python::torch {

// False if `object` is not an ordinary tensor.
bool read(py::handle object, View &view, const Role &role);

// Tells autograd that a tensor which `read` accepted has changed.
void markWritten(py::handle tensor);

py::object wrap(ManagedPtr result);

void bind(py::module_ &module);

} // namespace einloom::python::torch

#endif
