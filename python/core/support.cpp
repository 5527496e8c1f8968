#include "python/core/support.h"

#include <unistd.h>

namespace einloom::python {
namespace {

PyObject *compileError = nullptr;

PyObject *exceptionType(EinloomStatus status) {
  switch (status) {
  case EINLOOM_ERROR_TYPE:
    return PyExc_TypeError;
  case EINLOOM_ERROR_VALUE:
    return PyExc_ValueError;
  case EINLOOM_ERROR_INDEX:
    return PyExc_IndexError;
  case EINLOOM_ERROR_BUFFER:
    return PyExc_BufferError;
  case EINLOOM_ERROR_MEMORY:
    return PyExc_MemoryError;
  case EINLOOM_ERROR_OS:
    return PyExc_OSError;
  case EINLOOM_ERROR_COMPILE:
    return compileError;
  default:
    return PyExc_SystemError;
  }
}

void raiseError(const runtime::Error &error) {
  std::string text = error.what();
  auto value = py::reinterpret_steal<py::object>(
      PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
  if (!value)
    return;
  if (error.status == EINLOOM_ERROR_OS && error.osError != 0)
    value = py::make_tuple(error.osError, value);
  PyErr_SetObject(exceptionType(error.status), value.ptr());
}

// At exit, Python before 3.14 ends a daemon thread that asks for the GIL by
// unwinding its stack, which would drop references without the GIL. Such a
// thread stops here instead.
template <typename Take>
[[gnu::noinline]] void takeGilOrStop(Take take) {
  struct Barrier {
    bool passed = false;
    ~Barrier() {
      if (!passed)
        for (;;)
          pause();
    }
  } barrier;
  take();
  barrier.passed = true;
}

void takeGil(PyThreadState *state) {
  takeGilOrStop([&] { PyEval_RestoreThread(state); });
}

} // namespace

std::string Role::str() const {
  std::string text(function);
  text.append(function.empty() ? "" : ": ").append(noun);
  return index < 0 ? text : text + " " + std::to_string(index);
}

py::handle Imported::get() {
  if (!value)
    value = py::getattr(py::module_::import(module), name).release().ptr();
  return value;
}

WithoutGil::~WithoutGil() { takeGil(state); }

void WithoutGil::checkSignals() {
  takeGil(state);
  std::exception_ptr raised;
  if (PyErr_CheckSignals() != 0)
    raised = std::make_exception_ptr(py::error_already_set());
  state = PyEval_SaveThread();
  if (raised)
    std::rethrow_exception(raised);
}

void dropReference(void *object) {
  if (!Py_IsInitialized())
    return;
  PyGILState_STATE state{};
  takeGilOrStop([&] { state = PyGILState_Ensure(); });
  Py_DECREF(static_cast<PyObject *>(object));
  PyGILState_Release(state);
}

void check(EinloomStatus status) {
  if (status != EINLOOM_OK)
    throw runtime::Error(status, einloom_last_error());
}

void raiseInPython() {
  try {
    throw;
  } catch (py::error_already_set &error) {
    error.restore();
  } catch (const py::builtin_exception &error) {
    error.set_error();
  } catch (const runtime::Error &error) {
    raiseError(error);
  } catch (const std::bad_alloc &) {
    PyErr_NoMemory();
  } catch (const std::exception &error) {
    PyErr_SetString(PyExc_SystemError, error.what());
  }
}

py::tuple toTuple(std::span<const int64_t> values) {
  py::tuple tuple(values.size());
  for (size_t i = 0; i < values.size(); ++i)
    tuple[i] = values[i] == EINLOOM_DYNAMIC ? py::object(py::none())
                                            : py::object(py::int_(values[i]));
  return tuple;
}

py::custom_type_setup noConstructor() {
  return py::custom_type_setup([](PyHeapTypeObject *type) {
    type->ht_type.tp_flags |= Py_TPFLAGS_DISALLOW_INSTANTIATION;
  });
}

void bindErrors(py::module_ &module) {
  compileError = PyErr_NewExceptionWithDoc(
      "einloom.CompileError",
      "A program that could not be compiled. The message says where and why.",
      PyExc_ValueError, nullptr);
  module.attr("CompileError") = own(compileError).inc_ref();
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const runtime::Error &error) {
      raiseError(error);
    }
  });
}

} // namespace einloom::python
