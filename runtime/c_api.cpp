// The boundary of the runtime, where exceptions become a status and a message.
#include "einloom/einloom.h"

#include "runtime/call/call.h"
#include "runtime/executor/threads.h"
#include "runtime/module/module.h"
#include "runtime/support/error.h"
#include "runtime/tensor/view.h"

#include <array>
#include <cerrno>
#include <cstdio>

using namespace einloom::runtime;

namespace {

// Fixed in size, so that reporting a lack of memory needs none.
thread_local std::array<char, 2048> lastError;

EinloomStatus report(EinloomStatus status, const char *message) {
  std::snprintf(lastError.data(), lastError.size(), "%s", message);
  return status;
}

template <typename Action>
EinloomStatus guard(Action action) noexcept {
  try {
    action();
    return EINLOOM_OK;
  } catch (const Error &error) {
    EinloomStatus status = report(error.status, error.what());
    errno = error.osError;
    return status;
  } catch (const std::bad_alloc &) {
    return report(EINLOOM_ERROR_MEMORY, "out of memory");
  } catch (const std::exception &error) {
    return report(EINLOOM_ERROR_INTERNAL, error.what());
  }
}

template <typename T>
T *required(T *pointer, const char *name) {
  if (!pointer)
    fail(EINLOOM_ERROR_VALUE, "the parameter `", name, "` is null");
  return pointer;
}

template <typename T>
std::span<T> required(T *array, size_t count, const char *name) {
  return {count ? required(array, name) : array, count};
}

} // namespace

const char *einloom_last_error() { return lastError.data(); }

EinloomStatus einloom_module_load(const char *path, EinloomModule **module) {
  return guard([&] {
    *required(module, "module") = nullptr;
    File file = File::open(required(path, "path"));
    *module = new EinloomModule(Mapping::map(file), path, Verify::Code);
  });
}

EinloomStatus einloom_module_load_memory(const void *data, size_t size,
                                         EinloomModule **module) {
  return guard([&] {
    *required(module, "module") = nullptr;
    std::span bytes = required(static_cast<const char *>(data), size, "data");
    *module = new EinloomModule(Mapping::copy({bytes.data(), size}), "the data",
                                Verify::CodeAndConstants);
  });
}

void einloom_module_free(EinloomModule *module) { delete module; }

size_t einloom_module_function_count(const EinloomModule *module) {
  return module ? module->functions.size() : 0;
}

const EinloomFunction *einloom_module_function(const EinloomModule *module,
                                               size_t index) {
  return index < einloom_module_function_count(module)
             ? &module->functions[index]
             : nullptr;
}

EinloomStatus einloom_module_find(const EinloomModule *module, const char *name,
                                  const EinloomFunction **function) {
  return guard([&] {
    *required(function, "function") = nullptr;
    *function = &required(module, "module")->find(required(name, "name"));
  });
}

const EinloomSignature *
einloom_function_signature(const EinloomFunction *function) {
  return function ? &function->signature : nullptr;
}

EinloomStatus einloom_call(const EinloomFunction *function,
                           const EinloomArgument *arguments,
                           size_t argumentCount, EinloomResult *results,
                           size_t resultCount) {
  return guard([&] {
    call(*required(function, "function"),
         required(arguments, argumentCount, "arguments"),
         required(results, resultCount, "results"));
  });
}

int einloom_function_fits_layout(const EinloomFunction *function, size_t index,
                                 const DLTensor *tensor) {
  if (!function || !tensor || index >= function->arguments.size())
    return 0;
  const EinloomType &type = function->arguments[index];
  return tensor->ndim == type.rank && (tensor->shape || type.rank == 0) &&
         stridesFit(Sizes(tensor->shape, type.rank), tensor->strides,
                    type.strides);
}

EinloomStatus einloom_set_num_threads(int64_t count) {
  return guard([&] { setThreadCount(count); });
}

EinloomStatus einloom_get_num_threads(int64_t *count) {
  return guard([&] { *required(count, "count") = threadCount(); });
}
