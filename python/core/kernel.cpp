#include "python/core/kernel.h"

#include "runtime/executor/profile.h"
#include "runtime/jit/disk_cache.h"
#include "runtime/jit/jit.h"
#include "runtime/module/module.h"

#include <pybind11/stl.h>

#include <fcntl.h>

namespace einloom::python {
namespace {

using runtime::File;
using runtime::Mapping;
using runtime::Verify;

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

// It borrows `source`, which the binding keeps alive.
jit::Request makeRequest(py::handle source, std::string sourceName,
                         std::string function, const Layouts &layouts,
                         std::vector<std::string> options,
                         std::vector<std::string> targets) {
  bool isBytes = py::isinstance<py::bytes>(source);
  return {.source = isBytes ? source.cast<std::string_view>() : "",
          .sourceName = std::move(sourceName),
          .function = std::move(function),
          .layouts = toJit(layouts),
          .options = std::move(options),
          .targets = std::move(targets),
          .sourceFile = isBytes ? nullptr : &source.cast<jit::SourceFile &>()};
}

// Runs `action` on the request, while other threads and signal handlers go on.
template <typename Action>
auto interruptibly(jit::Request request, Action action) {
  WithoutGil unlocked;
  request.poll = [&] { unlocked.checkSignals(); };
  return action(request);
}

// The bytes of a module file, checked but not yet loaded.
struct Image {
  Image(Mapping bytes, std::string fileName)
      : mapping(std::make_shared<Mapping>(std::move(bytes))),
        name(std::move(fileName)), parts(read(Verify::Code)) {}

  runtime::ModuleFile read(Verify verify) const {
    return {mapping->bytes(), name, verify};
  }

  std::vector<Kernel> load() const {
    WithoutGil unlocked;
    auto module = std::make_shared<EinloomModule>(mapping, name, Verify::Code);
    std::vector<Kernel> kernels;
    for (const EinloomFunction &function : module->functions)
      kernels.push_back({module, &function, &function.signature});
    return kernels;
  }

  std::shared_ptr<const Mapping> mapping;
  const std::string name;
  runtime::ModuleFile parts; // views of the two above
};

py::object formatOf(const LoomFormat *format) {
  if (!format)
    return py::none();
  py::list levels;
  for (const LoomLevel &level :
       std::span(reinterpret_cast<const LoomLevel *>(format + 1),
                 format->level_count))
    levels.append(py::make_tuple(level.kind, level.dimension, level.divisor,
                                 level.modulus));
  return py::make_tuple(py::tuple(levels), format->index_bits);
}

// The fields of _library.OperandType.
py::list typesOf(const LoomOperand *operands, int64_t count) {
  auto position = [](int64_t argument) {
    return argument < 0 ? std::nullopt : std::optional(argument);
  };
  py::list types;
  for (const LoomOperand &type : std::span(operands, count)) {
    auto rank = static_cast<size_t>(type.rank);
    types.append(py::make_tuple(
        abi::findElementType(type.type_code, type.type_bits)->name,
        toTuple({type.shape, rank}),
        type.strides ? py::object(toTuple({type.strides, rank})) : py::none(),
        formatOf(type.format), position(type.pattern), position(type.updates),
        (type.flags & LOOM_OPERAND_SIGNLESS) != 0));
  }
  return types;
}

py::list argumentShapes(const Kernel &kernel) {
  py::list shapes;
  for (const EinloomType &type :
       std::span(kernel.signature->arguments, kernel.signature->argument_count))
    shapes.append(toTuple({type.shape, static_cast<size_t>(type.rank)}));
  return shapes;
}

// The name, runs and seconds of each kernel that `call` runs on this thread.
py::list timeKernels(const py::function &call) {
  runtime::Profile profile;
  call();
  py::list rows;
  for (const runtime::Profile::Row &row : profile.rows)
    rows.append(
        py::make_tuple(py::bytes(row.kernel), row.runs,
                       std::chrono::duration<double>(row.time).count()));
  return rows;
}

int duplicate(int descriptor) {
  int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (copy < 0)
    runtime::failOs(errno, "make a file for a large program");
  return copy;
}

void bindCompiler(py::module_ &module) {
  py::class_<jit::Settings>(module, "Settings", noConstructor())
      .def_static("from_environment", &jit::Settings::fromEnvironment)
      .def_readonly("reference", &jit::Settings::reference)
      .def_readonly("tiles", &jit::Settings::tiles);
  py::class_<jit::SourceFile>(module, "SourceFile")
      .def(py::init([](int descriptor) {
        WithoutGil unlocked;
        return jit::SourceFile(File(duplicate(descriptor)));
      }))
      .def_readonly("digest", &jit::SourceFile::digest)
      .def("__bytes__", [](const jit::SourceFile &self) {
        return py::bytes(Mapping::map(self.file).bytes());
      });
  py::class_<jit::Request>(module, "Request")
      .def(py::init(&makeRequest), py::keep_alive<1, 2>());

  module.def("unnamed_file", [](const jit::Settings &settings) {
    jit::DiskCache cache(settings.cacheDirectory, settings.cacheBytes);
    return duplicate(cache.unnamedFile().get());
  });
  module.def("build",
             [](const jit::Settings &settings, const jit::Request &request) {
               return interruptibly(request, [&](const jit::Request &polled) {
                 return std::make_unique<Image>(jit::build(settings, polled),
                                                "the module");
               });
             });
  module.def("emit", [](const jit::Settings &settings,
                        const jit::Request &request, std::string_view stage) {
    return py::bytes(interruptibly(request, [&](const jit::Request &polled) {
      return jit::emit(settings, polled, stage);
    }));
  });
  module.def("counters", [] {
    jit::Counters counters = jit::counters();
    return std::pair(counters.compiles, counters.diskHits);
  });
  module.attr("MAX_SOURCE_BYTES") = jit::kMaxSourceBytes;
  module.attr("MAX_COPIED_BYTES") = jit::kMaxCopiedBytes;
  py::list targets;
  for (const abi::TargetName &target : abi::kTargets)
    targets.append(target.name);
  module.attr("TARGETS") = py::tuple(targets);
}

void bindImage(py::module_ &module) {
  py::class_<Image>(module, "Image", py::buffer_protocol(), noConstructor())
      .def_static("open",
                  [](const std::string &path) {
                    if (path.find('\0') != std::string::npos)
                      throw py::value_error("the path holds a null character");
                    return std::make_unique<Image>(
                        Mapping::map(File::open(path)), path);
                  })
      .def_static("copy",
                  [](std::string_view bytes) {
                    return std::make_unique<Image>(Mapping::copy(bytes),
                                                   "the module");
                  })
      .def_buffer([](const Image &self) {
        std::string_view bytes = self.mapping->bytes();
        return py::buffer_info(reinterpret_cast<const uint8_t *>(bytes.data()),
                               std::ssize(bytes));
      })
      .def("load", &Image::load)
      .def("verify",
           [](const Image &self) { self.read(Verify::CodeAndConstants); })
      .def("check_runs_here",
           [](const Image &self) {
             self.parts.variantFor(runtime::Cpu::host());
           })
      .def_property_readonly(
          "target",
          [](const Image &self) {
            const auto *best = self.parts.findVariant(runtime::Cpu::host());
            return best ? std::optional(best->target()) : std::nullopt;
          })
      .def("contents", [](const Image &self) {
        py::list variants;
        for (const runtime::ModuleFile::Variant &variant : self.parts.variants)
          variants.append(std::pair(variant.target(), variant.code.size()));
        return py::make_tuple(self.parts.version, variants,
                              self.parts.constants.size(),
                              py::bytes(self.parts.description));
      });
}

} // namespace

void bindKernels(py::module_ &module) {
  py::class_<Kernel>(module, "Kernel", noConstructor())
      .def_property_readonly(
          "name",
          [](const Kernel &self) { return py::bytes(self.signature->name); })
      .def_property_readonly("address",
                             [](const Kernel &self) {
                               return reinterpret_cast<uintptr_t>(
                                   self.function);
                             })
      .def_property_readonly(
          "cost", [](const Kernel &self) { return self.signature->cost; })
      .def_property_readonly("argument_shapes", argumentShapes)
      .def_property_readonly("arguments",
                             [](const Kernel &self) {
                               const LoomFunction &code = self.function->code;
                               return typesOf(code.arguments,
                                              code.argument_count);
                             })
      .def_property_readonly("results", [](const Kernel &self) {
        const LoomFunction &code = self.function->code;
        return typesOf(code.results, code.result_count);
      });
  bindImage(module);
  bindCompiler(module);
  module.def("time_kernels", timeKernels);
}

} // namespace einloom::python
