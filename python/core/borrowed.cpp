#include "python/core/borrowed.h"

#include "python/core/operand.h"

namespace einloom::python {
namespace {

// Checking more takes over 10 microseconds, in which other threads may run.
constexpr int64_t kMostIndicesWithGil = 20'000;

// The fields of splitters.Split.
enum Field : uint8_t { kLevels, kShape, kValues, kArrays };

// Only a list of coordinates of a high rank has more levels, or arrays.
constexpr size_t kMostLevels = 4;

// The fields of `object`, or None.
py::object split(py::handle object) {
  static Imported splitters("einloom._sparse.splitters", "SPLITTERS");
  PyObject *splitter =
      PyDict_GetItem(splitters.get().ptr(), py::type::handle_of(object).ptr());
  return splitter ? own(PyObject_CallOneArg(splitter, object.ptr()))
                  : py::none();
}

bool holdsIndices(const View &view) {
  return view.type->kind == abi::Kind::Signed && view.type->bits >= 32;
}

// The pattern that the fields spell. It refers to their arrays.
class Given {
public:
  Given() = default;
  Given(const Given &) = delete;

  bool read(const py::tuple &fields, const Role &role) {
    return readShape(fields[kShape]) && readLevels(fields[kLevels]) &&
           readArrays(fields[kArrays], role);
  }

  EinloomPatternParts parts{};
  int64_t indices = 0; // in all its arrays

private:
  bool readShape(const py::tuple &sizes) {
    if (sizes.size() > kMostLevels)
      return false;
    parts.shape = shape.data();
    for (py::handle size : sizes)
      shape[parts.rank++] = size.cast<int64_t>();
    return std::ranges::max(shape) <= INT32_MAX;
  }

  bool readLevels(const py::tuple &spelled) {
    if (spelled.size() > kMostLevels)
      return false;
    parts.format.levels = levels.data();
    for (py::handle level : spelled) {
      auto word = [&](Py_ssize_t i) {
        return PyLong_AsLongLong(PyTuple_GET_ITEM(level.ptr(), i));
      };
      levels[parts.format.level_count++] = {word(0), word(1), word(2), word(3)};
    }
    return true;
  }

  bool readArrays(const py::tuple &objects, const Role &role) {
    size_t taken = 0;
    auto take = [&](const DLTensor *&array) {
      if (taken == objects.size())
        return false;
      Operand &operand = operands[taken].emplace();
      array = &operand.tensor;
      if (!operand.readVector(objects[taken++], role))
        return false;
      indices += operand.view.shape[0];
      parts.format.index_bits =
          std::max<int32_t>(parts.format.index_bits, operand.view.type->bits);
      return holdsIndices(operand.view);
    };
    for (int32_t i = 0; i < parts.format.level_count; ++i) {
      int64_t kind = levels[i].kind;
      if (kind == EINLOOM_LEVEL_COMPRESSED && i > 0 &&
          !take(arrays[i].positions))
        return false;
      if (kind != EINLOOM_LEVEL_DENSE && !take(arrays[i].coordinates))
        return false;
    }
    parts.arrays = arrays.data();
    return taken == objects.size();
  }

  std::array<int64_t, kMostLevels> shape{};
  std::array<EinloomLevel, kMostLevels> levels;
  std::array<EinloomLevelArrays, kMostLevels> arrays{};
  std::array<std::optional<Operand>, kMostLevels> operands;
};

} // namespace

bool borrowMatrix(py::handle object, SparseParts &parts, const Role &role) {
  py::object found = split(object);
  if (found.is_none())
    return false;
  py::tuple fields = found;
  Given given;
  Operand values;
  if (!values.readVector(fields[kValues], role) || !given.read(fields, role))
    return false;

  EinloomSparseOptions options = {.flags = EINLOOM_SPARSE_BORROW_VALUES |
                                           EINLOOM_SPARSE_BORROW_INDICES,
                                  .release = dropReference,
                                  .owner = found.release().ptr()};
  EinloomSparse made{};
  {
    std::optional<WithoutGil> unlocked;
    if (given.indices > kMostIndicesWithGil)
      unlocked.emplace();
    if (einloom_sparse_create(&given.parts, &values.tensor, &options, &made))
      return false;
  }
  parts.borrowed.reset(made.pattern);
  parts.handle = made.pattern;
  parts.values = made.values ? wrapResult(ManagedPtr(made.values), &values)
                             : py::object(fields[kValues]);
  return true;
}

} // namespace einloom::python
