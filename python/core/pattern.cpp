#include "python/core/pattern.h"

#include "python/core/numpy.h"
#include "python/core/tensor.h"

namespace einloom::python {
namespace {

constexpr Role kIndices = {{}, "an index array"};

struct TensorClass {
  py::object type;
  py::object handleType = py::type::of<Pattern>();
  py::object pattern = own(PyUnicode_InternFromString("_pattern"));
  py::object values = own(PyUnicode_InternFromString("_values"));
  py::object handle = own(PyUnicode_InternFromString("handle"));
  py::object isBorrowed = own(PyUnicode_InternFromString("is_borrowed"));
};

// Null until Python has defined it, and never freed.
const TensorClass *tensorClass = nullptr;

// The shape, the format, the number of entries, and views of the arrays.
py::tuple describe(const py::object &self) {
  const EinloomPattern *pattern = self.cast<const Pattern &>().pointer.get();
  const EinloomPatternParts &parts = *einloom_pattern_parts(pattern);
  py::list arrays;
  for (const EinloomLevelArrays &level :
       std::span(parts.arrays, parts.format.level_count)) {
    for (const DLTensor *array : {level.positions, level.coordinates}) {
      if (!array)
        continue;
      View view;
      view.assign(*array, 0, kIndices);
      arrays.append(numpy::wrap(view, self));
    }
  }
  return py::make_tuple(toTuple({parts.shape, static_cast<size_t>(parts.rank)}),
                        toTuple(parts.format),
                        einloom_pattern_entry_count(pattern),
                        py::tuple(arrays));
}

py::object toCoo(const Pattern &pattern) {
  DLManagedTensorVersioned *coordinates = nullptr;
  {
    WithoutGil unlocked;
    check(einloom_pattern_to_coo(pattern.pointer.get(), &coordinates));
  }
  py::object owner = py::cast(Tensor::adopt(ManagedPtr(coordinates), kIndices));
  return numpy::wrap(Tensor::cast(owner)->view, owner);
}

} // namespace

bool SparseParts::read(py::handle object) {
  if (!tensorClass || !py::type::handle_of(object).is(tensorClass->type))
    return false;
  pattern = py::getattr(object, tensorClass->pattern);
  values = py::getattr(object, tensorClass->values);
  py::object bound = py::getattr(pattern, tensorClass->handle);
  if (!py::type::handle_of(bound).is(tensorClass->handleType))
    fail(EINLOOM_ERROR_TYPE, "a sparse.Tensor has lost its pattern");
  handle = valueOf<Pattern>(bound).pointer.get();
  return true;
}

bool SparseParts::isLasting() const {
  return pattern &&
         py::getattr(pattern, tensorClass->isBorrowed).ptr() == Py_False;
}

py::object SparseParts::withValues(py::handle others) const {
  py::object tensor = own(PyBaseObject_Type.tp_new(
      reinterpret_cast<PyTypeObject *>(tensorClass->type.ptr()),
      py::tuple().ptr(), nullptr));
  py::setattr(tensor, tensorClass->pattern, pattern);
  py::setattr(tensor, tensorClass->values, others);
  return tensor;
}

py::object SparseParts::pythonPattern() const {
  static Imported type("einloom._sparse.pattern", "Pattern");
  if (pattern)
    return pattern;
  return type.get()(Pattern(einloom_pattern_retain(handle)),
                    py::arg("is_borrowed") = true);
}

py::tuple toTuple(const EinloomFormat &format) {
  py::tuple levels(format.level_count);
  for (int32_t i = 0; i < format.level_count; ++i) {
    auto [kind, dimension, divisor, modulus] = format.levels[i];
    levels[i] = py::make_tuple(kind, dimension, divisor, modulus);
  }
  return py::make_tuple(levels, format.index_bits);
}

void bindPatterns(py::module_ &module) {
  py::class_<Pattern>(module, "Pattern", py::is_final(), noConstructor())
      .def_property_readonly("address",
                             [](const Pattern &self) {
                               return reinterpret_cast<uintptr_t>(
                                   self.pointer.get());
                             })
      .def_property_readonly("entry_count",
                             [](const Pattern &self) {
                               return einloom_pattern_entry_count(
                                   self.pointer.get());
                             })
      .def("describe", describe)
      .def("to_coo", toCoo);
  module.def("enable_sparse", [](py::object type) {
    tensorClass = new TensorClass{std::move(type)};
  });
}

} // namespace einloom::python
