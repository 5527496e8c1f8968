#include "python/core/kernel.h"

#include "runtime/jit/jit.h"

#include <pybind11/stl.h>

namespace einloom::python {
namespace {

// For each argument, None if it is row-major, or strides with None for dynamic.
using Layouts = std::vector<std::optional<std::vector<std::optional<int64_t>>>>;

std::vector<jit::Layout> toJit(const Layouts &layouts) {
  std::vector<jit::Layout> strided;
  for (size_t i = 0; i < layouts.size(); ++i) {
    const auto &strides = layouts[i];
    if (!strides)
      continue;
    strided.push_back({i, {}});
    for (std::optional<int64_t> stride : *strides)
      strided.back().strides.push_back(stride.value_or(EINLOOM_DYNAMIC));
  }
  return strided;
}

std::vector<Kernel> compileKernels(const jit::Settings &settings,
                                   std::string_view source,
                                   std::string sourceName, std::string function,
                                   const Layouts &layouts) {
  WithoutGil unlocked;
  std::shared_ptr<EinloomModule> module =
      jit::compile(settings, {.source = source,
                              .sourceName = std::move(sourceName),
                              .function = std::move(function),
                              .layouts = toJit(layouts),
                              .poll = [&] { unlocked.checkSignals(); }});
  std::vector<Kernel> kernels;
  for (size_t i = 0; i < einloom_module_function_count(module.get()); ++i) {
    const EinloomFunction *entry = einloom_module_function(module.get(), i);
    kernels.push_back({module, entry, einloom_function_signature(entry)});
  }
  return kernels;
}

py::bytes emitStage(const jit::Settings &settings, std::string_view source,
                    std::string_view stage) {
  std::string output;
  {
    WithoutGil unlocked;
    jit::Request request;
    request.source = source;
    request.poll = [&] { unlocked.checkSignals(); };
    output = jit::emit(settings, request, stage);
  }
  return output;
}

py::list argumentShapes(const Kernel &kernel) {
  py::list shapes;
  for (const EinloomType &type :
       std::span(kernel.signature->arguments, kernel.signature->argument_count))
    shapes.append(toTuple({type.shape, static_cast<size_t>(type.rank)}));
  return shapes;
}

} // namespace

void bindKernels(py::module_ &module) {
  py::class_<jit::Settings>(module, "Settings", noConstructor())
      .def_static("from_environment", &jit::Settings::fromEnvironment)
      .def_readonly("reference", &jit::Settings::reference)
      .def_readonly("tiles", &jit::Settings::tiles);
  py::class_<Kernel>(module, "Kernel", noConstructor())
      .def_property_readonly(
          "name",
          [](const Kernel &self) { return py::bytes(self.signature->name); })
      .def_property_readonly("argument_shapes", argumentShapes);
  module.def("compile", compileKernels);
  module.def("emit", emitStage);
  module.def("counters", [] {
    jit::Counters counters = jit::counters();
    return std::pair(counters.compiles, counters.diskHits);
  });
  module.attr("MAX_SOURCE_BYTES") = jit::kMaxSourceBytes;
}

} // namespace einloom::python
