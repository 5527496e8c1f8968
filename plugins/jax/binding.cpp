// The table of bindings, and the extension module through which Python fills
// it.

#include "plugins/jax/binding.h"

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <map>
#include <mutex>

namespace py = pybind11;

namespace einloom::xla {
namespace {

const EinloomApi *api = nullptr;

std::mutex mutex;
std::map<std::string, std::shared_ptr<const Binding>, std::less<>> bindings;

// None, the address of a pattern, or a shape and a format.
Source toSource(py::handle described) {
  if (described.is_none())
    return Dense();
  if (py::isinstance<py::int_>(described))
    return Fixed{
        static_cast<const EinloomPattern *>(PyLong_AsVoidPtr(described.ptr()))};
  using Levels = std::vector<std::array<int64_t, 4>>;
  auto [shape, format] =
      described.cast<std::pair<std::vector<int64_t>, std::pair<Levels, int>>>();
  Indexed indexed{shape, {}, format.second};
  for (auto [kind, dimension, divisor, modulus] : format.first)
    indexed.levels.push_back({kind, dimension, divisor, modulus});
  return indexed;
}

void bind(const std::string &key, std::string name, const py::int_ &function,
          const py::list &arguments) {
  Binding binding{
      api,
      std::move(name),
      static_cast<const EinloomFunction *>(PyLong_AsVoidPtr(function.ptr())),
      {}};
  for (py::handle argument : arguments)
    binding.arguments.push_back(toSource(argument));
  std::scoped_lock lock(mutex);
  bindings[key] = std::make_shared<const Binding>(std::move(binding));
}

// Fails while an executable has the binding.
bool unbind(const std::string &key) {
  std::scoped_lock lock(mutex);
  return bindings[key].use_count() <= 1 && bindings.erase(key) != 0;
}

} // namespace

std::shared_ptr<const Binding> findBinding(std::string_view key) {
  std::scoped_lock lock(mutex);
  auto found = bindings.find(key);
  return found == bindings.end() ? nullptr : found->second;
}

} // namespace einloom::xla

PYBIND11_MODULE(_xla, module) {
  using namespace einloom::xla;
  py::module_::import("einloom._core");
  api = static_cast<const EinloomApi *>(PyCapsule_Import(kEinloomApiName, 0));
  if (!api)
    throw py::error_already_set();
  module.def("bind", bind);
  module.def("unbind", unbind);
  Handlers all = handlers();
  module.attr("INSTANTIATE") = py::capsule(all.instantiate);
  module.attr("CALL") = py::capsule(all.call);
  module.attr("ORDER") = py::capsule(all.order);
  module.attr("STATE_ID") = py::capsule(all.stateId);
  module.attr("STATE_INFO") = py::capsule(all.stateInfo);
}
