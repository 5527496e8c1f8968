// einloom._core: all that a call needs once its kernel exists. It holds no
// MLIR, so it loads quickly.
#include "python/core/c_api.h"
#include "python/core/entry_points.h"
#include "python/core/kernel.h"
#include "python/core/numpy.h"
#include "python/core/operand.h"
#include "python/core/sparse.h"
#include "python/core/torch.h"

namespace einloom::python {
namespace {

// The name of each type, and its abi::Kind as a number.
py::list elementTypes() {
  py::list types;
  for (const ElementType &type : abi::kElementTypes)
    types.append(py::make_tuple(type.name, static_cast<int>(type.kind)));
  return types;
}

void bindThreads(py::module_ &module) {
  module.def("set_num_threads", [](int64_t count) {
    WithoutGil unlocked;
    check(einloom_set_num_threads(count));
  });
  module.def("get_num_threads", [] {
    int64_t count = 0;
    check(einloom_get_num_threads(&count));
    return count;
  });
}

} // namespace

PYBIND11_MODULE(_core, module) {
  numpy::initialize();
  module.attr("ELEMENT_TYPES") = elementTypes();
  static const EinloomApi api;
  module.attr("C_API") = py::capsule(&api, kEinloomApiName);
  bindErrors(module);
  bindTensor(module);
  bindOperands(module);
  bindPatterns(module);
  bindSparse(module);
  torch::bind(module);
  bindKernels(module);
  bindEntryPoints(module);
  bindThreads(module);
}

} // namespace einloom::python
