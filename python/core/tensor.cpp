#include "python/core/tensor.h"

#include "python/core/numpy.h"

#include <pybind11/stl.h>

namespace einloom::python {
namespace {

using Pair = std::pair<int64_t, int64_t>;

PyTypeObject *tensorType = nullptr;

template <typename Managed>
constexpr bool kVersioned = std::is_same_v<Managed, DLManagedTensorVersioned>;

// A consumer takes over a capsule by renaming it.
template <typename Managed>
constexpr const char *kFresh =
    kVersioned<Managed> ? "dltensor_versioned" : "dltensor";
template <typename Managed>
constexpr const char *kUsed =
    kVersioned<Managed> ? "used_dltensor_versioned" : "used_dltensor";

template <typename Managed>
Managed *peek(PyObject *capsule) {
  if (!PyCapsule_IsValid(capsule, kFresh<Managed>))
    return nullptr;
  return static_cast<Managed *>(PyCapsule_GetPointer(capsule, kFresh<Managed>));
}

template <typename Managed>
std::unique_ptr<Managed, RunDeleter> consume(py::handle capsule) {
  Managed *managed = peek<Managed>(capsule.ptr());
  if (managed)
    PyCapsule_SetName(capsule.ptr(), kUsed<Managed>);
  return {managed, RunDeleter()};
}

Tensor fromCapsule(py::handle capsule, const Role &role) {
  if (ManagedPtr managed = consume<DLManagedTensorVersioned>(capsule))
    return Tensor::adopt(std::move(managed), role);
  auto legacy = consume<DLManagedTensor>(capsule);
  if (!legacy)
    fail(EINLOOM_ERROR_BUFFER, role.str(), " gave ",
         py::repr(capsule).cast<std::string>(),
         ", but an unused DLPack capsule was expected");
  Tensor tensor;
  tensor.view.assign(legacy->dl_tensor, 0, role);
  tensor.memory = std::move(legacy);
  return tensor;
}

std::optional<Tensor> fromExchange(py::handle object, const Role &role) {
  const DLPackExchangeAPI *api = findExchangeApi(py::type::handle_of(object));
  if (!api)
    return std::nullopt;
  DLManagedTensorVersioned *managed = nullptr;
  if (api->managed_tensor_from_py_object_no_sync(object.ptr(), &managed) != 0)
    throw py::error_already_set();
  return Tensor::adopt(ManagedPtr(managed), role);
}

std::optional<Tensor> fromArray(py::object array, const Role &role) {
  Tensor tensor;
  if (!numpy::isArray(array) || !numpy::read(array, tensor.view, role))
    return std::nullopt;
  tensor.memory = {array.release().ptr(), dropReference};
  return tensor;
}

template <typename Managed>
py::object toCapsule(Tensor tensor, uint64_t extraFlags) {
  struct Export {
    Tensor tensor;
    Managed managed;
  };
  auto owner = std::make_unique<Export>();
  owner->tensor = std::move(tensor);
  Managed &managed = owner->managed;
  managed.dl_tensor = owner->tensor.view.toDLTensor();
  managed.manager_ctx = owner.get();
  managed.deleter = [](Managed *self) {
    delete static_cast<Export *>(self->manager_ctx);
  };
  if constexpr (kVersioned<Managed>) {
    managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    managed.flags = (owner->tensor.view.flags & ~kCopied) | extraFlags;
  }
  py::object capsule =
      own(PyCapsule_New(&managed, kFresh<Managed>, [](PyObject *self) {
        py::error_scope keepPendingError;
        if (Managed *unused = peek<Managed>(self))
          RunDeleter()(unused);
      }));
  std::ignore = owner.release();
  return capsule;
}

// Why the memory cannot be handed out as it is, or null if it can.
const char *reasonToCopy(const View &view, bool versioned) {
  if (!versioned && (view.flags & kReadOnly))
    return "it is read-only, which a legacy capsule cannot say";
  for (int32_t d = 0; d < view.rank; ++d)
    if (view.strides[d] < 0)
      return "it has negative strides, on which PyTorch aborts";
  return nullptr;
}

py::object exportTensor(Tensor tensor, const py::object &stream,
                        std::optional<Pair> maxVersion,
                        std::optional<Pair> device, std::optional<bool> copy) {
  if (!stream.is_none() && !stream.equal(py::int_(-1)))
    throw py::value_error("__dlpack__: stream must be None on the CPU");
  if (device && *device != Pair(kDLCPU, 0))
    fail(EINLOOM_ERROR_BUFFER, "__dlpack__: dl_device is (", device->first,
         ", ", device->second, "), but the tensor is on the CPU, (1, 0)");
  bool versioned = maxVersion && maxVersion->first >= DLPACK_MAJOR_VERSION;
  const char *reason = reasonToCopy(tensor.view, versioned);
  if (reason && copy == false)
    fail(EINLOOM_ERROR_BUFFER, "__dlpack__: the tensor needs a copy, because ",
         reason);
  bool copied = reason || copy == true;
  if (copied) {
    py::object array = numpy::copy(tensor.view);
    numpy::read(array, tensor.view, {"__dlpack__", "the tensor"});
    tensor.memory = {array.release().ptr(), dropReference};
  }
  if (versioned)
    return toCapsule<DLManagedTensorVersioned>(std::move(tensor),
                                               copied ? kCopied : 0);
  if (tensor.view.type->bits < 8 && !tensor.view.isPacked())
    fail(EINLOOM_ERROR_BUFFER, "__dlpack__: this ", tensor.view.type->name,
         " tensor has a byte for each element, which needs max_version=(1, 1)");
  return toCapsule<DLManagedTensor>(std::move(tensor), 0);
}

py::object toArray(const py::object &self, const py::object &dtype,
                   std::optional<bool> copy) {
  static Imported asarray("numpy", "asarray");
  const View &view = self.cast<const Tensor &>().view;
  if (view.isPacked() && copy == false)
    throw py::value_error("NumPy needs a copy of packed 4-bit integers");
  return asarray.get()(view.isPacked() ? numpy::copy(view)
                                       : numpy::wrap(view, self),
                       dtype, py::arg("copy") = copy);
}

// Python has joined the words of a role already.
Role roleOf(std::string_view text) { return {{}, text}; }

void bindImports(py::module_ &module) {
  module.def("import_capsule", [](py::handle capsule, std::string_view role) {
    return fromCapsule(capsule, roleOf(role));
  });
  module.def("import_exchange", [](py::handle object, std::string_view role) {
    return fromExchange(object, roleOf(role));
  });
  module.def("import_array", [](py::object array, std::string_view role) {
    return fromArray(std::move(array), roleOf(role));
  });
  module.def("check_device", [](Pair device, std::string_view role) {
    checkDevice(device.first, device.second, roleOf(role));
  });
  module.def("read_only", [](Tensor tensor) {
    tensor.view.flags |= kReadOnly;
    return tensor;
  });
  module.def("bytes_as_nibbles", [](Tensor tensor, bool isSigned) {
    tensor.view.type = abi::findElementType(isSigned ? kDLInt : kDLUInt, 4);
    tensor.view.flags |= kPadded;
    return tensor;
  });
}

} // namespace

Tensor Tensor::adopt(ManagedPtr managed, const Role &role) {
  if (managed->version.major != DLPACK_MAJOR_VERSION)
    fail(EINLOOM_ERROR_BUFFER, role.str(), " uses DLPack version ",
         managed->version.major, ", but ", DLPACK_MAJOR_VERSION,
         " was expected");
  Tensor tensor;
  tensor.view.assign(managed->dl_tensor, managed->flags, role);
  tensor.memory = std::move(managed);
  return tensor;
}

const Tensor *Tensor::cast(py::handle object) {
  return Py_IS_TYPE(object.ptr(), tensorType) ? &valueOf<Tensor>(object)
                                              : nullptr;
}

const DLPackExchangeAPI *findExchangeApi(py::handle type) {
  constexpr const char *kName = "dlpack_exchange_api";
  py::object capsule =
      py::getattr(type, "__dlpack_c_exchange_api__", py::none());
  if (!PyCapsule_IsValid(capsule.ptr(), kName))
    return nullptr;
  auto *header = static_cast<DLPackExchangeAPIHeader *>(
      PyCapsule_GetPointer(capsule.ptr(), kName));
  while (header && header->version.major != DLPACK_MAJOR_VERSION)
    header = header->prev_api;
  return reinterpret_cast<const DLPackExchangeAPI *>(header);
}

void bindTensor(py::module_ &module) {
  py::class_<Tensor> type(
      module, "Tensor", py::is_final(), noConstructor(),
      "A dense tensor on the CPU, which NumPy and any DLPack consumer read.");
  type.attr("__module__") = "einloom";
  tensorType = reinterpret_cast<PyTypeObject *>(type.ptr());
  type.def_property_readonly(
          "shape",
          [](const Tensor &self) { return toTuple(self.view.sizes()); })
      .def_property_readonly("dtype",
                             [](const Tensor &self) {
                               static Imported dtype("einloom._dtypes",
                                                     "as_dtype");
                               return dtype.get()(self.view.type->name);
                             })
      .def("__dlpack__", exportTensor, py::kw_only(),
           py::arg("stream") = py::none(), py::arg("max_version") = py::none(),
           py::arg("dl_device") = py::none(), py::arg("copy") = py::none())
      .def("__dlpack_device__", [](const Tensor &) { return Pair(kDLCPU, 0); })
      .def("__array__", toArray, py::arg("dtype") = py::none(),
           py::arg("copy") = py::none())
      .def("__repr__", [](const Tensor &self) {
        return py::str("einloom.Tensor(shape={}, dtype={})")
            .format(toTuple(self.view.sizes()), self.view.type->name);
      });
  bindImports(module);
}

} // namespace einloom::python
