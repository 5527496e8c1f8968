#include "python/core/torch.h"

namespace einloom::python::torch {
namespace {

// A view of a tensor without storage points at its offset from null. Linux
// loads no program below this address.
constexpr uintptr_t kLowestAddress = 4 << 20;

struct Library {
  const DLPackExchangeAPI *api;
  py::object tensor, parameter, int8, uint8, strided;
  py::object incrementVersion, isGradEnabled;
  py::dict forwardAd;
  // Looking these up on each tensor would cost as much as using them.
  py::object requiresGrad = tensor.attr("requires_grad");
  py::object dtype = tensor.attr("dtype");
  py::object layout = tensor.attr("layout");
  py::object isNeg = tensor.attr("is_neg");
  py::object isConj = tensor.attr("is_conj");
  py::object currentLevel = own(PyUnicode_InternFromString("_current_level"));
};

// Never freed, since it would outlive the interpreter.
const Library *library = nullptr;

// PyTorch refuses a sparse tensor with an exception, which takes many
// microseconds. After the first, it pays to ask each tensor for its layout.
bool hasBeenRefused = false;

void enable(const py::module_ &torch) {
  const DLPackExchangeAPI *api = findExchangeApi(torch.attr("Tensor"));
  if (library || !api || !api->dltensor_from_py_object_no_sync)
    return;
  py::object autograd = torch.attr("autograd");
  library = new Library{
      .api = api,
      .tensor = torch.attr("Tensor"),
      .parameter = torch.attr("nn").attr("Parameter"),
      .int8 = torch.attr("int8"),
      .uint8 = torch.attr("uint8"),
      .strided = torch.attr("strided"),
      .incrementVersion = autograd.attr("graph").attr("increment_version"),
      .isGradEnabled = torch.attr("is_grad_enabled"),
      .forwardAd = autograd.attr("forward_ad").attr("__dict__")};
}

py::object get(py::handle tensor, py::handle property) {
  return own(Py_TYPE(property.ptr())
                 ->tp_descr_get(property.ptr(), tensor.ptr(), nullptr));
}

bool holds(py::handle tensor, py::handle method) {
  return own(PyObject_CallOneArg(method.ptr(), tensor.ptr())).ptr() == Py_True;
}

bool needsGradient(py::handle tensor) {
  return get(tensor, library->requiresGrad).ptr() == Py_True &&
         library->isGradEnabled().ptr() == Py_True;
}

// While forward-mode differentiation is on, any tensor may carry a tangent.
bool mayBeDual() {
  PyObject *level =
      PyDict_GetItem(library->forwardAd.ptr(), library->currentLevel.ptr());
  return level && PyLong_AsLong(level) >= 0;
}

// DLPack's label for PyTorch's integers of 1 to 7 bits is that of a byte.
bool isMislabelled(py::handle tensor, const ElementType &type) {
  if (type.bits != 8 || !type.isInteger())
    return false;
  py::object dtype = get(tensor, library->dtype);
  return !dtype.is(library->int8) && !dtype.is(library->uint8);
}

} // namespace

bool read(py::handle object, View &view, const Role &role) {
  py::handle type = py::type::handle_of(object);
  if (!library || !(type.is(library->tensor) || type.is(library->parameter)))
    return false;
  if (needsGradient(object) || mayBeDual())
    return false;
  if (hasBeenRefused && !get(object, library->layout).is(library->strided))
    return false;
  DLTensor tensor;
  if (library->api->dltensor_from_py_object_no_sync(object.ptr(), &tensor)) {
    PyErr_Clear();
    hasBeenRefused = true;
    return false;
  }
  const ElementType *element =
      abi::findElementType(tensor.dtype.code, tensor.dtype.bits);
  if (!element || tensor.device.device_type != kDLCPU ||
      reinterpret_cast<uintptr_t>(tensor.data) < kLowestAddress)
    return false;
  view.assign(tensor, 0, role);
  return !isMislabelled(object, *element) && !holds(object, library->isNeg) &&
         !(element->kind == abi::Kind::Complex &&
           holds(object, library->isConj));
}

void markWritten(py::handle tensor) { library->incrementVersion(tensor); }

py::object wrap(ManagedPtr result) {
  if (!library || result->dl_tensor.dtype.bits < 8) {
    static Imported toTorch("einloom._torch", "wrap");
    return toTorch.get()(Tensor::adopt(std::move(result), {{}, "a result"}));
  }
  void *tensor = nullptr;
  if (library->api->managed_tensor_to_py_object_no_sync(result.release(),
                                                        &tensor) != 0)
    throw py::error_already_set();
  return own(static_cast<PyObject *>(tensor));
}

void bind(py::module_ &module) { module.def("enable_torch", enable); }

} // namespace einloom::python::torch
