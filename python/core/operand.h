// Any Python object that a call can read or write, as a view, and results as
// arrays of the operands' framework.
//
// Common objects are read here. For every other, _interop.py raises, sends the
// call on a detour, or gives a stand-in that is one of the common ones.
#ifndef EINLOOM_PYTHON_CORE_OPERAND_H
#define EINLOOM_PYTHON_CORE_OPERAND_H

#include "python/core/pattern.h"
#include "python/core/scalar.h"
#include "python/core/tensor.h"

namespace einloom::python {

// In rising order of the claim to hold a result.
enum class Framework : uint8_t { None, NumPy, Torch, Jax };

class Operand {
public:
  // NOLINTNEXTLINE(modernize-use-equals-default): see View.
  Operand() {}

  // `object` must outlive the operand.
  void readInput(py::handle object, const Role &role);
  void readOutput(py::handle object, const Role &role);

  // These read nothing but an array, or a vector, of NumPy or PyTorch that
  // needs no stand-in.
  bool readArray(py::handle object, const Role &role);
  bool readVector(py::handle object, const Role &role);

  // Gives a Python number the type of the argument that it is passed to.
  void bindNumber(const EinloomType &argument, const Role &role);

  // Completes a write to an output.
  void finishWriting() const;

  py::handle source;
  py::object detour; // if set, nothing was read: see _plugins.py
  View view;
  DLTensor tensor; // of `view`, or of the values of a sparse operand
  SparseParts sparse;
  Framework framework = Framework::None;
  bool isNumber = false;

private:
  bool readCommon(py::handle object, const Role &role);
  bool readSparse(py::handle object, const Role &role);
  bool readScalar(const Role &role);
  void readStandIn(const Role &role, bool writing);

  py::object standIn;
  py::object finish;
  ScalarStorage number;
  int64_t valueCount;
  int64_t valueStride;
};

bool isDetour(py::handle object);

// The first operand of the framework that holds the results, or null if none
// belongs to a framework.
const Operand *leadingOperand(std::span<const Operand> operands,
                              std::string_view function);

// Whether the framework of `leader` has no 64-bit types at the moment.
bool isNarrow(const Operand *leader);

py::object wrapResult(ManagedPtr result, const Operand *leader);

void bindOperands(py::module_ &module);

} // namespace einloom::python

#endif
