// Runs kernels on PyTorch's workers. After one of its operators they spin for a
// while, so those of a second pool would have to share the cores with them.
//
// PyTorch's functions are looked up when the module is imported, so building it
// needs neither PyTorch nor its headers.
#include <Python.h>

#include "python/core/c_api.h"

#include <array>
#include <dlfcn.h>
#include <pthread.h>

namespace {

// From PyTorch's stable C ABI, as of 2.10. Zero is success.
using ParallelFor = int32_t(int64_t begin, int64_t end, int64_t grain,
                            EinloomTask task, void *closure);
using GetNumThreads = int32_t(uint32_t *count);

const EinloomApi *api = nullptr;
ParallelFor *torchParallelFor = nullptr;
GetNumThreads *torchGetNumThreads = nullptr;

// OpenMP would wait for ever for the workers that a forked child lacks.
bool isForkedChild = false;

// It could fail only if a task threw, which none does.
void parallelFor(void *, int64_t count, EinloomTask task, void *closure) {
  torchParallelFor(0, count, 1, task, closure);
}

PyObject *onTorchPool(PyObject *, PyObject *const *arguments, Py_ssize_t count,
                      PyObject *keywords) {
  if (count == 0)
    return PyErr_Format(PyExc_TypeError, "on_torch_pool needs a function");
  uint32_t threads = 1;
  torchGetNumThreads(&threads);
  EinloomHost host{};
  host.size = sizeof(host);
  host.threads = threads;
  host.parallel_for = isForkedChild ? nullptr : parallelFor;

  const EinloomHost *previous = nullptr;
  if (api->einloom_lend(&host, &previous) != EINLOOM_OK)
    return PyErr_Format(PyExc_ValueError, "%s", api->einloom_last_error());
  PyObject *result =
      PyObject_Vectorcall(arguments[0], arguments + 1, count - 1, keywords);
  api->einloom_lend(previous, nullptr);
  return result;
}

template <typename Function>
bool find(void *library, const char *name, Function *&function) {
  function = reinterpret_cast<Function *>(dlsym(library, name));
  return function != nullptr;
}

std::array<PyMethodDef, 2> methods = {
    {{"on_torch_pool",
      reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(onTorchPool)),
      METH_FASTCALL | METH_KEYWORDS,
      "Call a function, whose kernels then run on PyTorch's threads."}}};

PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                          "einloom._torch_pool",
                          nullptr,
                          -1,
                          methods.data(),
                          nullptr,
                          nullptr,
                          nullptr,
                          nullptr};

} // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
PyMODINIT_FUNC PyInit__torch_pool() {
  api = static_cast<const EinloomApi *>(PyCapsule_Import(kEinloomApiName, 0));
  if (!api)
    return nullptr;
  void *library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  if (!library || !find(library, "torch_parallel_for", torchParallelFor) ||
      !find(library, "torch_get_num_threads", torchGetNumThreads))
    return PyErr_Format(PyExc_ImportError,
                        "einloom.torch needs torch_parallel_for from "
                        "libtorch_cpu.so, which this PyTorch has not loaded");
  pthread_atfork(nullptr, nullptr, [] { isForkedChild = true; });
  return PyModule_Create(&definition);
}
