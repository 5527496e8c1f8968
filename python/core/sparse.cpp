// Values may be any dense operand, and come back as an array of its framework,
// or as None if they are right as they are.

#include "python/core/sparse.h"

#include "einloom/io.h"
#include "python/core/operand.h"

#include <pybind11/stl.h>

namespace einloom::python {
namespace {

using Shape = std::vector<int64_t>;

// A name, or (levels, index bits).
class Format {
public:
  explicit Format(py::handle given) {
    if (py::isinstance<py::str>(given)) {
      name = given.cast<std::string>();
      format.name = name.c_str();
      return;
    }
    auto [words, bits] =
        given.cast<std::pair<std::vector<std::array<int64_t, 4>>, int32_t>>();
    for (auto [kind, dimension, divisor, modulus] : words)
      levels.push_back({kind, dimension, divisor, modulus});
    format = {nullptr, bits, static_cast<int32_t>(levels.size()),
              levels.data()};
  }
  Format(const Format &) = delete;
  Format &operator=(const Format &) = delete;

  EinloomFormat format{};
  std::vector<EinloomLevel> levels;

private:
  std::string name;
};

class Values {
public:
  Values(py::handle given, std::string_view caller)
      : isGiven(!given.is_none()) {
    Role role = {caller, "values"};
    if (isGiven)
      operand.readInput(given, role);
    if (operand.detour || operand.isNumber || operand.sparse.handle)
      fail(EINLOOM_ERROR_TYPE, role.str(), " must be a plain dense array");
  }

  const DLTensor *get() const { return isGiven ? &operand.tensor : nullptr; }

  py::object wrap(DLManagedTensorVersioned *made) const {
    if (!made)
      return py::none();
    bool belongs = operand.framework != Framework::None;
    return wrapResult(ManagedPtr(made), belongs ? &operand : nullptr);
  }

  py::tuple wrap(const EinloomSparse &made) const {
    Pattern pattern(made.pattern);
    return py::make_tuple(std::move(pattern), wrap(made.values));
  }

private:
  Operand operand;
  bool isGiven;
};

// Runs a function of the runtime, whose errors then open with `caller`.
template <typename Function>
void run(std::string_view caller, Function function) {
  WithoutGil unlocked;
  if (EinloomStatus status = function(); status != EINLOOM_OK)
    throw runtime::Error(status, concat(caller, ": ", einloom_last_error()));
}

EinloomSparseOptions optionsFor(const Tensor *destinations) {
  return {.flags = EINLOOM_SPARSE_BORROW_VALUES,
          .destinations = destinations
                              ? static_cast<int64_t *>(destinations->view.data)
                              : nullptr};
}

py::tuple create(std::string_view caller, const Shape &shape,
                 py::handle spelled, std::vector<Tensor> arrays,
                 py::handle given, const Tensor *destinations, bool borrow,
                 bool padded) {
  Format format(spelled);
  Values values(given, caller);
  auto owner = std::make_unique<std::vector<Tensor>>(std::move(arrays));
  std::vector<DLTensor> tensors;
  for (Tensor &array : *owner)
    tensors.push_back(array.view.toDLTensor());
  size_t taken = 0;
  auto takeIf = [&](bool has) {
    return has && taken < tensors.size() ? &tensors[taken++] : nullptr;
  };
  std::vector<EinloomLevelArrays> levels;
  levels.reserve(format.levels.size());
  for (const EinloomLevel &level : format.levels) {
    bool isDense = level.kind == EINLOOM_LEVEL_DENSE;
    levels.push_back({takeIf(!isDense && level.kind != EINLOOM_LEVEL_SINGLETON),
                      takeIf(!isDense)});
  }
  EinloomPatternParts parts = {static_cast<int32_t>(shape.size()), shape.data(),
                               format.format, levels.data()};
  EinloomSparseOptions options = optionsFor(destinations);
  options.flags |= (borrow ? EINLOOM_SPARSE_BORROW_INDICES : 0) |
                   (padded ? EINLOOM_SPARSE_PADDED : 0);
  options.owner = owner.release();
  options.release = [](void *held) {
    delete static_cast<std::vector<Tensor> *>(held);
  };
  EinloomSparse made{};
  run(caller, [&] {
    return einloom_sparse_create(&parts, values.get(), &options, &made);
  });
  return values.wrap(made);
}

py::tuple fromCoo(const Shape &shape, py::handle spelled, Tensor coordinates,
                  py::handle given, const Tensor *destinations) {
  Format format(spelled);
  Values values(given, "from_coo");
  DLTensor indices = coordinates.view.toDLTensor();
  EinloomSparseOptions options = optionsFor(destinations);
  EinloomSparse made{};
  run("from_coo", [&] {
    return einloom_sparse_from_coo(static_cast<int32_t>(shape.size()),
                                   shape.data(), &indices, values.get(),
                                   &format.format, &options, &made);
  });
  return values.wrap(made);
}

py::tuple convert(const Pattern &pattern, py::handle spelled, py::handle given,
                  const Tensor *destinations) {
  Format format(spelled);
  Values values(given, "convert");
  EinloomSparseOptions options = optionsFor(destinations);
  EinloomSparse made{};
  run("convert", [&] {
    return einloom_sparse_convert(pattern.pointer.get(), values.get(),
                                  &format.format, &options, &made);
  });
  return values.wrap(made);
}

py::object toDense(const Pattern &pattern, py::handle given) {
  Values values(given, "to_dense");
  DLManagedTensorVersioned *dense = nullptr;
  run("to_dense", [&] {
    return einloom_sparse_to_dense(pattern.pointer.get(), values.get(), &dense);
  });
  return values.wrap(dense);
}

// The messages about files name them already.
template <typename Function>
void runOnFile(Function function) {
  WithoutGil unlocked;
  if (EinloomStatus status = function(); status != EINLOOM_OK) {
    int osError = status == EINLOOM_ERROR_OS ? errno : 0;
    throw runtime::Error(status, einloom_last_error(), osError);
  }
}

py::tuple read(const std::string &path, py::handle spelled,
               std::optional<std::string_view> typeName) {
  Format format(spelled);
  const ElementType *type =
      typeName ? abi::findElementType(*typeName) : nullptr;
  DLDataType dtype =
      type ? DLDataType{type->code, type->bits, 1} : DLDataType{};
  EinloomSparse made{};
  runOnFile([&] {
    return einloom_sparse_read(path.c_str(), &format.format,
                               type ? &dtype : nullptr, &made);
  });
  return Values(py::none(), "read").wrap(made);
}

void write(const std::string &path, const Pattern &pattern, py::handle given) {
  Values values(given, "write");
  runOnFile([&] {
    return einloom_sparse_write(path.c_str(), pattern.pointer.get(),
                                values.get());
  });
}

} // namespace

void bindSparse(py::module_ &module) {
  using namespace py::literals;
  module.def("sparse_create", create, "role"_a, "shape"_a, "format"_a,
             "arrays"_a, "values"_a = py::none(), "destinations"_a = py::none(),
             py::kw_only(), "borrow"_a = false, "padded"_a = false);
  module.def("sparse_from_coo", fromCoo);
  module.def("sparse_convert", convert);
  module.def("sparse_to_dense", toDense);
  module.def("sparse_read", read);
  module.def("sparse_write", write);
}

} // namespace einloom::python
