#include "python/core/operand.h"

#include "python/core/borrowed.h"
#include "python/core/numpy.h"
#include "python/core/torch.h"

namespace einloom::python {
namespace {

constexpr Role kResult = {{}, "a result"};

py::object toNumPy(ManagedPtr result) {
  View view;
  view.assign(result->dl_tensor, result->flags, kResult);
  py::object owner =
      own(PyCapsule_New(result.get(), nullptr, [](PyObject *self) {
        RunDeleter()(static_cast<DLManagedTensorVersioned *>(
            PyCapsule_GetPointer(self, nullptr)));
      }));
  std::ignore = result.release();
  return numpy::wrap(view, std::move(owner));
}

} // namespace

bool Operand::readCommon(py::handle object, const Role &role) {
  if (numpy::isArray(object)) {
    framework = Framework::NumPy;
    return numpy::read(object, view, role);
  }
  if (torch::read(object, view, role)) {
    framework = Framework::Torch;
    return true;
  }
  const Tensor *own = Tensor::cast(object);
  if (own)
    view = own->view;
  return own != nullptr;
}

// The values are read as any operand is. Then `view` takes the tensor's shape.
bool Operand::readSparse(py::handle object, const Role &role) {
  if (sparse.handle ||
      !(sparse.read(object) || borrowMatrix(object, sparse, role)))
    return false;
  readInput(sparse.values, role);
  if (detour)
    return true;
  if (view.rank != 1)
    fail(EINLOOM_ERROR_VALUE, role.str(), " has values of ", view.rank,
         " dimensions, but they must be a vector");
  valueCount = view.shape[0];
  valueStride = view.strides[0];
  tensor.shape = &valueCount;
  tensor.strides = &valueStride;
  const EinloomPatternParts &parts = *einloom_pattern_parts(sparse.handle);
  view.setRank(parts.rank, role);
  std::copy_n(parts.shape, parts.rank, view.shape.begin());
  view.setRowMajor();
  return true;
}

bool Operand::readScalar(const Role &role) {
  // NumPy's scalars come first, since some derive from Python's.
  standIn = numpy::scalarToArray(source);
  if (standIn)
    return readCommon(standIn, role);
  view.type = naturalType(source);
  view.data = &number;
  isNumber = view.type != nullptr;
  return isNumber;
}

void Operand::readStandIn(const Role &role, bool writing) {
  static Imported examine("einloom._interop", "examine");
  py::object examined = examine.get()(source, role.str(), writing);
  if (isDetour(examined))
    detour = examined;
  if (detour || readSparse(examined, role))
    return;
  py::tuple found = examined;
  standIn = found[0];
  view = standIn.cast<const Tensor &>().view;
  framework = found[1].cast<Framework>();
  finish = found[2];
  tensor = view.toDLTensor();
}

void Operand::readInput(py::handle object, const Role &role) {
  source = object;
  if (readCommon(object, role) || readScalar(role))
    tensor = view.toDLTensor();
  else if (!readSparse(object, role))
    readStandIn(role, /*writing=*/false);
}

bool Operand::readArray(py::handle object, const Role &role) {
  source = object;
  if (!readCommon(object, role) || framework == Framework::None)
    return false;
  tensor = view.toDLTensor();
  return true;
}

bool Operand::readVector(py::handle object, const Role &role) {
  return readArray(object, role) && view.rank == 1;
}

void Operand::readOutput(py::handle object, const Role &role) {
  source = object;
  if (!readCommon(object, role))
    readStandIn(role, /*writing=*/true);
  if (detour)
    return;
  if (view.flags & kReadOnly)
    fail(EINLOOM_ERROR_VALUE, role.str(),
         " is read-only, but it must be writable");
  if (view.flags & kCopied)
    fail(EINLOOM_ERROR_BUFFER, role.str(),
         " exported a copy of itself, where the result would be lost");
  tensor = view.toDLTensor();
}

void Operand::bindNumber(const EinloomType &argument, const Role &role) {
  const ElementType &type =
      *abi::findElementType(argument.dtype.code, argument.dtype.bits);
  number = convertScalar(source, type, argument.signless != 0, role);
  tensor.dtype = argument.dtype;
  view.flags = type.bits < 8 ? kPadded : 0;
}

void Operand::finishWriting() const {
  if (standIn && !finish.is_none())
    finish();
  else if (!standIn && framework == Framework::Torch)
    torch::markWritten(source);
}

bool isDetour(py::handle object) {
  static Imported type("einloom._plugins", "Detour");
  return py::type::handle_of(object).is(type.get());
}

const Operand *leadingOperand(std::span<const Operand> operands,
                              std::string_view function) {
  const Operand *leader = nullptr;
  for (const Operand &operand : operands) {
    Framework best = leader ? leader->framework : Framework::None;
    if (std::min(best, operand.framework) == Framework::Torch &&
        best != operand.framework)
      fail(EINLOOM_ERROR_TYPE, function, ": operands ",
           leader - operands.data(), " and ", &operand - operands.data(),
           " mix PyTorch and JAX, but a result can belong to only one");
    if (operand.framework > best)
      leader = &operand;
  }
  return leader;
}

bool isNarrow(const Operand *leader) {
  static Imported jaxIsNarrow("einloom._jax", "is_narrow");
  return leader && leader->framework == Framework::Jax &&
         jaxIsNarrow.get()().cast<bool>();
}

py::object wrapResult(ManagedPtr result, const Operand *leader) {
  static Imported toJax("einloom._jax", "wrap");
  if (!leader)
    return py::cast(Tensor::adopt(std::move(result), kResult));
  if (leader->framework == Framework::Torch)
    return torch::wrap(std::move(result));
  py::object array = toNumPy(std::move(result));
  if (leader->framework == Framework::Jax)
    return toJax.get()(array, leader->source);
  return array;
}

void bindOperands(py::module_ &module) {
  py::enum_<Framework>(module, "Framework")
      .value("NONE", Framework::None)
      .value("NUMPY", Framework::NumPy)
      .value("TORCH", Framework::Torch)
      .value("JAX", Framework::Jax);
}

} // namespace einloom::python
