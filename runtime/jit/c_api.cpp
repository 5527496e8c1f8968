// The boundary of libeinloom_jit.
#include "einloom/jit.h"

#include "runtime/jit/einsum.h"
#include "runtime/support/boundary.h"

#include <dlfcn.h>
#include <filesystem>

using namespace einloom;
using runtime::guard;
using runtime::required;

namespace {

// The compiler has a fixed place relative to this library, so the two can be
// moved together.
std::string findCompiler() {
  Dl_info library{};
  dladdr(reinterpret_cast<void *>(&findCompiler), &library);
  std::error_code ignored; // A wrong path is reported when it is run.
  return std::filesystem::canonical(library.dli_fname, ignored).parent_path() /
         EINLOOM_COMPILER_PATH;
}

// Found at once: the library's path may be relative to a folder that the
// process is going to leave.
const std::string kCompiler = findCompiler();

} // namespace

EinloomStatus einloom_compile(const char *source, size_t size,
                              EinloomModule **module) {
  return guard([&] {
    *required(module, "module") = nullptr;
    *module = jit::compile(
                  jit::Settings::fromEnvironment(kCompiler),
                  {.source = {required(source, size, "source").data(), size}})
                  .release();
  });
}

EinloomStatus einloom_einsum(const char *equation,
                             const EinloomArgument *operands,
                             size_t operandCount, const DLDataType *dtype,
                             EinloomResult *result) {
  std::shared_ptr<EinloomModule> module;
  EinloomStatus status = guard([&] {
    required(result, "result")->allocated = nullptr;
    result->pattern = nullptr;
    if (!dtype && result->supplied)
      dtype = &result->supplied->dtype;
    module =
        jit::einsumModule(kCompiler, required(equation, "equation"),
                          required(operands, operandCount, "operands"), dtype);
  });
  if (status != EINLOOM_OK)
    return status;
  return einloom_call(einloom_module_function(module.get(), 0), operands,
                      operandCount, result, 1);
}
