#include "python/core/scalar.h"

#include "runtime/executor/float_mode.h"
#include "runtime/sparse/floats.h"

#include <complex>
#include <cstring>

namespace einloom::python {
namespace {

using abi::Kind;

// Every target is little-endian, so a narrow type reads the first bytes.
template <typename T>
ScalarStorage store(T value) {
  ScalarStorage storage{};
  std::memcpy(storage.bytes.data(), &value, sizeof value);
  return storage;
}

// Empty for a number that fits neither int64 nor uint64.
std::optional<__int128> toInteger(py::handle number) {
  int overflow = 0;
  int64_t value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  if (overflow == 0)
    return value;
  uint64_t large = PyLong_AsUnsignedLongLong(number.ptr());
  if (!PyErr_Occurred())
    return large;
  PyErr_Clear();
  return std::nullopt;
}

ScalarStorage convertInteger(py::handle number, const ElementType &type,
                             bool signless, const Role &role) {
  __int128 span = __int128{1} << (type.kind == Kind::Bool ? 1 : type.bits);
  bool isSigned = type.kind == Kind::Signed;
  __int128 lowest = isSigned || (signless && type.isInteger()) ? -span / 2 : 0;
  __int128 end = isSigned && !signless ? span / 2 : span;
  std::optional<__int128> value = toInteger(number);
  if (!value || *value < lowest || *value >= end)
    fail(EINLOOM_ERROR_VALUE, role.str(), " is ",
         value ? py::str(number).cast<std::string>() : "an int of over 64 bits",
         ", which is out of the range of ", type.name);
  return store(static_cast<uint64_t>(*value & (span - 1)));
}

// Inlined, its arithmetic could move to before the float mode is set.
[[gnu::noinline]] ScalarStorage
convertFloat(py::handle number, const ElementType &type, const Role &role) {
  Py_complex value = PyComplex_AsCComplex(number.ptr());
  if (value.real == -1 && PyErr_Occurred()) {
    PyErr_Clear();
    fail(EINLOOM_ERROR_VALUE, role.str(), " is an int too large for ",
         type.name);
  }
  std::complex<double> wide(value.real, value.imag);
  if (type.kind == Kind::Complex)
    return type.bits == 64 ? store(std::complex<float>(wide)) : store(wide);
  if (type.bits == 64)
    return store(value.real);
  return type.bits == 32 ? store(static_cast<float>(value.real))
                         : store(runtime::NarrowFloat({type.code, type.bits, 1})
                                     .encode(value.real));
}

} // namespace

const ElementType *naturalType(py::handle object) {
  if (PyBool_Check(object.ptr()))
    return abi::findElementType(kDLBool, 8);
  if (PyLong_Check(object.ptr()))
    return abi::findElementType(
        toInteger(object) > INT64_MAX ? kDLUInt : kDLInt, 64);
  if (PyFloat_Check(object.ptr()))
    return abi::findElementType(kDLFloat, 64);
  if (PyComplex_Check(object.ptr()))
    return abi::findElementType(kDLComplex, 128);
  return nullptr;
}

ScalarStorage convertScalar(py::handle number, const ElementType &type,
                            bool signless, const Role &role) {
  bool toFloat = type.kind == Kind::Float || type.kind == Kind::Complex;
  if (!toFloat && PyLong_Check(number.ptr()))
    return convertInteger(number, type, signless, role);
  if (!toFloat || (type.kind == Kind::Float && PyComplex_Check(number.ptr())))
    fail(EINLOOM_ERROR_TYPE, role.str(), " is a ",
         Py_TYPE(number.ptr())->tp_name, ", but ", type.name, " was expected");
  runtime::StandardFloatMode mode;
  return convertFloat(number, type, role);
}

} // namespace einloom::python
