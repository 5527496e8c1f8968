// Compiled code as Python objects.
#ifndef EINLOOM_PYTHON_CORE_KERNEL_H
#define EINLOOM_PYTHON_CORE_KERNEL_H

#include "python/core/support.h"

#include <memory>

namespace einloom::python {

// A loaded function, which keeps its module loaded.
struct Kernel {
  std::shared_ptr<EinloomModule> module;
  const EinloomFunction *function;
  const EinloomSignature *signature;
};

void bindKernels(py::module_ &module);

} // namespace einloom::python

#endif
