#include "python/core/numpy.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <bit>

namespace einloom::python::numpy {
namespace {

PyArrayObject *asArray(py::handle object) {
  return reinterpret_cast<PyArrayObject *>(object.ptr());
}

const ElementType *elementType(PyArrayObject *array) {
  int number = PyArray_TYPE(array);
  if (PyTypeNum_ISUSERDEF(number)) {
    constexpr std::string_view kPrefix = "ml_dtypes.";
    std::string_view name = PyArray_DESCR(array)->typeobj->tp_name;
    return name.starts_with(kPrefix)
               ? abi::findElementType(name.substr(kPrefix.size()))
               : nullptr;
  }
  if (!PyTypeNum_ISNUMBER(number) || PyArray_ITEMSIZE(array) > 16)
    return nullptr;
  DLDataTypeCode code = PyTypeNum_ISBOOL(number)       ? kDLBool
                        : PyTypeNum_ISSIGNED(number)   ? kDLInt
                        : PyTypeNum_ISUNSIGNED(number) ? kDLUInt
                        : PyTypeNum_ISFLOAT(number)    ? kDLFloat
                                                       : kDLComplex;
  return abi::findElementType(code, 8 * PyArray_ITEMSIZE(array));
}

// A new reference, for the functions of NumPy that steal one.
PyArray_Descr *descriptor(const ElementType &type) {
  static Imported numpyDtype("einloom._dtypes", "numpy_dtype");
  static std::array<PyObject *, abi::kElementTypes.size()> known{};
  PyObject *&entry = known[&type - abi::kElementTypes.data()];
  if (!entry)
    entry = numpyDtype.get()(type.name).release().ptr();
  return reinterpret_cast<PyArray_Descr *>(Py_NewRef(entry));
}

// Spreads pairs of 4-bit integers, the first in the low half, over bytes.
uint8_t *unpack(const View &view, int32_t dimension, int64_t position,
                uint8_t *to) {
  if (dimension == view.rank) {
    uint8_t pair = static_cast<const uint8_t *>(view.data)[position >> 1];
    *to = (position & 1) ? pair >> 4 : pair & 0xf;
    return to + 1;
  }
  for (int64_t i = 0; i < view.shape[dimension]; ++i)
    to =
        unpack(view, dimension + 1, position + i * view.strides[dimension], to);
  return to;
}

} // namespace

void initialize() {
  if (PyArray_ImportNumPyAPI() < 0)
    throw py::error_already_set();
}

bool isArray(py::handle object) { return PyArray_CheckExact(object.ptr()); }

py::object scalarToArray(py::handle object) {
  if (!PyArray_IsScalar(object.ptr(), Generic))
    return {};
  return own(PyArray_FromScalar(object.ptr(), nullptr));
}

bool read(py::handle object, View &view, const Role &role) {
  PyArrayObject *array = asArray(object);
  view.type = elementType(array);
  if (!view.type)
    failUnsupportedType(py::str(object.attr("dtype")).cast<std::string>(),
                        role);
  if (!PyArray_ISNOTSWAPPED(array))
    return false;
  view.setRank(PyArray_NDIM(array), role);
  // Every element size is a power of two.
  int64_t bytes = view.type->bytes();
  int shift = std::countr_zero(static_cast<uint64_t>(bytes));
  for (int32_t d = 0; d < view.rank; ++d) {
    int64_t stride = PyArray_STRIDE(array, d);
    view.shape[d] = PyArray_DIM(array, d);
    view.strides[d] = stride >> shift;
    if ((stride & (bytes - 1)) != 0 && view.shape[d] > 1 &&
        PyArray_SIZE(array) > 0)
      return false;
  }
  view.data = PyArray_DATA(array);
  view.flags = (view.type->bits < 8 ? kPadded : 0) |
               (PyArray_ISWRITEABLE(array) ? 0 : kReadOnly);
  return true;
}

py::object wrap(const View &view, py::object owner) {
  std::array<npy_intp, abi::kMaxRank> strides;
  for (int32_t d = 0; d < view.rank; ++d)
    strides[d] = view.strides[d] * view.type->bytes();
  py::object array = own(PyArray_NewFromDescr(
      &PyArray_Type, descriptor(*view.type), view.rank, view.shape.data(),
      view.data ? strides.data() : nullptr, view.data,
      view.data && !(view.flags & kReadOnly) ? NPY_ARRAY_WRITEABLE : 0,
      nullptr));
  if (view.data &&
      PyArray_SetBaseObject(asArray(array), owner.release().ptr()) < 0)
    throw py::error_already_set();
  return array;
}

py::object copy(const View &view) {
  if (!view.isPacked())
    return own(PyArray_NewCopy(asArray(wrap(view, py::none())), NPY_CORDER));
  py::object array = own(
      PyArray_Empty(view.rank, view.shape.data(), descriptor(*view.type), 0));
  if (!view.isEmpty())
    unpack(view, 0, 0, static_cast<uint8_t *>(PyArray_DATA(asArray(array))));
  return array;
}

} // namespace einloom::python::numpy
