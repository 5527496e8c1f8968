// The way of every call: read the operands, find a kernel for them, run it and
// wrap its results.
//
// A warm call runs no Python code and allocates only its results. When the
// cache has no kernel, a Python function chooses or compiles one:
//
//   resolve(key, operands, result_dtype, narrow) -> (kernel, owner, tolerance)
//
// _specialize.py describes both sides.
#ifndef EINLOOM_PYTHON_CORE_DISPATCHER_H
#define EINLOOM_PYTHON_CORE_DISPATCHER_H

#include "python/core/variant_cache.h"

namespace einloom::python {

struct Call {
  // All that is fixed at compile time, made of strings, numbers and tuples.
  py::handle key = Py_None;
  std::span<PyObject *const> operands;
  PyObject *out = Py_None; // an array, or a tuple with None to allocate
  const ElementType *resultType = nullptr;
  // Whether to give NotImplemented for an operand that is not a common array.
  bool declines = false;
};

class Dispatcher {
public:
  // Messages speak of "<name>: <noun> 1".
  Dispatcher(std::string name, std::string_view noun, py::object resolver)
      : name(std::move(name)), resolver(std::move(resolver)), noun(noun) {}

  // Gives the result, or a tuple of several, or None, or the detour that an
  // operand asks for.
  py::object operator()(const Call &call);

  const std::string name;
  const py::object resolver;
  VariantCache cache;

private:
  class Invocation;

  std::shared_ptr<const Variant> resolve(const Query &query) const;

  std::string_view noun;
};

} // namespace einloom::python

#endif
