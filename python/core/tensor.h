// el.Tensor: a view and a share in its memory. It is both ends of the DLPack
// protocol, and the result when no operand belongs to a framework.
#ifndef EINLOOM_PYTHON_CORE_TENSOR_H
#define EINLOOM_PYTHON_CORE_TENSOR_H

#include "python/core/view.h"

#include <memory>

namespace einloom::python {

struct RunDeleter {
  template <typename Managed>
  void operator()(Managed *managed) const {
    if (managed->deleter)
      managed->deleter(managed);
  }
};
using ManagedPtr = std::unique_ptr<DLManagedTensorVersioned, RunDeleter>;

struct Tensor {
  View view;
  // Any thread may drop the last share, with or without the GIL.
  std::shared_ptr<void> memory;

  static Tensor adopt(ManagedPtr managed, const Role &role);

  // Null if `object` is something else.
  static const Tensor *cast(py::handle object);
};

// The C functions that a type offers for DLPack, or null if it has none in a
// version that is understood here.
const DLPackExchangeAPI *findExchangeApi(py::handle type);

void bindTensor(py::module_ &module);

} // namespace einloom::python

#endif
