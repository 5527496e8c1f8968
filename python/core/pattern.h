// The runtime's sparse patterns as Python objects, and the way in and out of an
// el.sparse.Tensor, which is a Python class.
#ifndef EINLOOM_PYTHON_CORE_PATTERN_H
#define EINLOOM_PYTHON_CORE_PATTERN_H

#include "einloom/sparse.h"
#include "python/core/support.h"

#include <memory>

namespace einloom::python {

struct Pattern {
  struct Release {
    void operator()(const EinloomPattern *p) const {
      einloom_pattern_release(p);
    }
  };

  // Takes over a reference.
  explicit Pattern(const EinloomPattern *pattern) : pointer(pattern) {}

  std::unique_ptr<const EinloomPattern, Release> pointer;
};

// What an el.sparse.Tensor consists of.
struct SparseParts {
  py::object pattern; // that of _sparse/pattern.py, which keeps `handle` alive
  py::object values;
  const EinloomPattern *handle = nullptr;
  // For a framework's own matrix, this keeps `handle` alive instead.
  std::unique_ptr<const EinloomPattern, Pattern::Release> borrowed;

  // False if `object` is something else.
  bool read(py::handle object);

  // Whether there is a `pattern` that may outlive the call.
  bool isLasting() const;

  // A tensor of that pattern.
  py::object withValues(py::handle others) const;

  // `pattern`, which for a framework's matrix is made only now.
  py::object pythonPattern() const;
};

// As (levels, index bits), in plain tuples.
py::tuple toTuple(const EinloomFormat &format);

void bindPatterns(py::module_ &module);

} // namespace einloom::python

#endif
