// Runs kernels on PyTorch's workers. After one of its operators they spin for a
// while, so those of a second pool would have to share the cores with them.
//
// PyTorch's functions are looked up when the module is imported, so building it
// needs neither PyTorch nor its headers. So is the one word of its state that
// every call must read.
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
void *library = nullptr;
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

// Each thread has a word for the dispatch keys that it includes. PyTorch's
// headers read it inline; asking through Python takes longer than a kernel.
constexpr const char *kKeysSymbol = "_ZN3c104impl26raw_local_dispatch_key_setE";

PyObject *changedKeys(PyObject *, PyObject *) {
  thread_local const auto *keys =
      static_cast<const uint64_t *>(dlsym(library, kKeysSymbol));
  return keys ? PyLong_FromUnsignedLongLong(*keys) : Py_NewRef(Py_None);
}

template <typename Function>
bool find(const char *name, Function *&function) {
  function = reinterpret_cast<Function *>(dlsym(library, name));
  return function != nullptr;
}

std::array<PyMethodDef, 3> methods = {
    {{"on_torch_pool",
      reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(onTorchPool)),
      METH_FASTCALL | METH_KEYWORDS,
      "Call a function, whose kernels then run on PyTorch's threads."},
     {"changed_keys", changedKeys, METH_NOARGS,
      "The bits of the dispatch keys in which this thread differs from a new "
      "one, or None."}}};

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
  library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  if (!library || !find("torch_parallel_for", torchParallelFor) ||
      !find("torch_get_num_threads", torchGetNumThreads))
    return PyErr_Format(PyExc_ImportError,
                        "einloom.torch needs torch_parallel_for from "
                        "libtorch_cpu.so, which this PyTorch has not loaded");
  pthread_atfork(nullptr, nullptr, [] { isForkedChild = true; });
  return PyModule_Create(&definition);
}
