// The boundary of the runtime, where exceptions become a status and a message.
#include "einloom/einloom.h"

#include "runtime/call/call.h"
#include "runtime/call/signature.h"
#include "runtime/executor/host.h"
#include "runtime/executor/parallel.h"
#include "runtime/executor/threads.h"
#include "runtime/module/module.h"
#include "runtime/support/boundary.h"
#include "runtime/tensor/view.h"

#include <array>
#include <cstring>

using namespace einloom::runtime;

namespace {

// Fixed in size, so that reporting a lack of memory needs none.
thread_local std::array<char, 2048> lastError;

} // namespace

const char *einloom_version() { return EINLOOM_VERSION; }

const char *einloom_last_error() { return lastError.data(); }

void einloom_set_last_error(const char *message) {
  std::string_view text = message ? message : "";
  size_t size = std::min(text.size(), lastError.size() - 1);
  std::memmove(lastError.data(), text.data(), size);
  lastError[size] = '\0';
}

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

EinloomStatus einloom_result_shapes(const EinloomFunction *function,
                                    const EinloomArgument *arguments,
                                    size_t argumentCount,
                                    int64_t *const *shapes,
                                    size_t resultCount) {
  return guard([&] {
    findResultShapes(*required(function, "function"),
                     required(arguments, argumentCount, "arguments"),
                     required(shapes, resultCount, "shapes"));
  });
}

int einloom_function_fits_layout(const EinloomFunction *function, size_t index,
                                 const DLTensor *tensor) {
  if (!function || !tensor || index >= function->arguments.size())
    return 0;
  const EinloomType &type = storageOf(function->arguments[index]);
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

EinloomStatus einloom_lend(const EinloomHost *host,
                           const EinloomHost **previous) {
  return guard([&] {
    const EinloomHost *replaced = lend(host);
    if (previous)
      *previous = replaced;
  });
}

EinloomStatus einloom_parallel_for(int64_t count, int64_t cost,
                                   EinloomTask task, void *closure) {
  return guard([&] {
    required(task, "task");
    parallelFor(count, cost,
                [=](int64_t begin, int64_t end) { task(begin, end, closure); });
  });
}
