// What every part of the extension needs: errors, the GIL, and the way back
// into the package's Python code.
#ifndef EINLOOM_PYTHON_CORE_SUPPORT_H
#define EINLOOM_PYTHON_CORE_SUPPORT_H

#include <pybind11/pybind11.h>

#include "runtime/abi/element_types.h"
#include "runtime/support/error.h"

#include <span>
#include <string>
#include <string_view>

namespace einloom::python {

namespace py = pybind11;
using abi::ElementType;
using runtime::concat;
using runtime::fail;

// What messages call an operand, such as "matmul: operand 1". The words are
// joined only when they are needed.
struct Role {
  std::string_view function;
  std::string_view noun;
  int64_t index = -1;

  std::string str() const;
};

// An attribute of a Python module, imported at its first use and then kept.
class Imported {
public:
  constexpr Imported(const char *module, const char *name)
      : module(module), name(name) {}

  py::handle get();

private:
  const char *module;
  const char *name;
  PyObject *value = nullptr;
};

// Lets other Python threads run while it exists.
class WithoutGil {
public:
  WithoutGil() : state(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil &) = delete;
  WithoutGil &operator=(const WithoutGil &) = delete;
  ~WithoutGil();

  // Runs pending signal handlers, and throws what they raise.
  void checkSignals();

private:
  PyThreadState *state;
};

// Gives up a reference to a Python object, on any thread.
void dropReference(void *object);

// Takes a new reference from Python's C API, where null means an error.
inline py::object own(PyObject *object) {
  if (!object)
    throw py::error_already_set();
  return py::reinterpret_steal<py::object>(object);
}

// The value in an instance of the final class that binds T. Unlike a cast, it
// looks up no type by name.
template <typename T>
const T &valueOf(py::handle instance) {
  return *reinterpret_cast<py::detail::instance *>(instance.ptr())
              ->get_value_and_holder()
              .value_ptr<T>();
}

// Throws the runtime's latest error unless `status` is success.
void check(EinloomStatus status);

// Turns the exception being handled into Python's pending one.
void raiseInPython();

// Runs `body` for a function that Python calls without pybind11 between.
template <typename Body>
PyObject *guarded(Body &&body) {
  try {
    return body().release().ptr();
  } catch (const std::exception &) {
    raiseInPython();
    return nullptr;
  }
}

// EINLOOM_DYNAMIC becomes None.
py::tuple toTuple(std::span<const int64_t> values);

// A class that only the extension makes instances of.
py::custom_type_setup noConstructor();

void bindErrors(py::module_ &module);

} // namespace einloom::python

#endif
