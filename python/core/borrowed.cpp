#include "python/core/borrowed.h"

#include "python/core/operand.h"

namespace einloom::python {
namespace {

// Checking more takes over 10 microseconds, in which other threads may run.
constexpr int64_t kMostIndicesWithGil = 20'000;

// The fields of _interop.Matrix.
enum Field : uint8_t { kMajor, kShape, kPositions, kCoordinates, kValues };

// The fields of `object`, or None.
py::object split(py::handle object) {
  static Imported splitters("einloom._interop", "SPLITTERS");
  PyObject *splitter =
      PyDict_GetItem(splitters.get().ptr(), py::type::handle_of(object).ptr());
  return splitter ? own(PyObject_CallOneArg(splitter, object.ptr()))
                  : py::none();
}

bool holdsIndices(const View &view) {
  return view.type->kind == abi::Kind::Signed && view.type->bits >= 32;
}

} // namespace

bool borrowMatrix(py::handle object, SparseParts &parts, const Role &role) {
  py::object found = split(object);
  if (found.is_none())
    return false;
  py::tuple fields = found;
  Operand positions, coordinates, values;
  if (!positions.readVector(fields[kPositions], role) ||
      !coordinates.readVector(fields[kCoordinates], role) ||
      !values.readVector(fields[kValues], role) ||
      !holdsIndices(positions.view) ||
      positions.view.type != coordinates.view.type)
    return false;
  py::tuple sizes = fields[kShape];
  std::array shape = {sizes[0].cast<int64_t>(), sizes[1].cast<int64_t>()};
  if (std::max(shape[0], shape[1]) > INT32_MAX)
    return false;

  auto major = fields[kMajor].cast<int64_t>();
  std::array<EinloomLevel, 2> levels = {
      {{EINLOOM_LEVEL_DENSE, major, 1, 0},
       {EINLOOM_LEVEL_COMPRESSED, 1 - major, 1, 0}}};
  std::array<EinloomLevelArrays, 2> arrays = {
      {{}, {&positions.tensor, &coordinates.tensor}}};
  EinloomPatternParts given = {
      2,
      shape.data(),
      {nullptr, positions.view.type->bits, 2, levels.data()},
      arrays.data()};
  EinloomSparseOptions options = {.flags = EINLOOM_SPARSE_BORROW_VALUES |
                                           EINLOOM_SPARSE_BORROW_INDICES,
                                  .release = dropReference,
                                  .owner = found.release().ptr()};
  EinloomSparse made{};
  {
    std::optional<WithoutGil> unlocked;
    if (positions.view.shape[0] + values.view.shape[0] > kMostIndicesWithGil)
      unlocked.emplace();
    if (einloom_sparse_create(&given, &values.tensor, &options, &made))
      return false;
  }
  parts.borrowed.reset(made.pattern);
  parts.handle = made.pattern;
  parts.values = made.values ? wrapResult(ManagedPtr(made.values), &values)
                             : py::object(fields[kValues]);
  return true;
}

} // namespace einloom::python
