#include "runtime/module/module.h"

#include "runtime/support/error.h"

#include <span>
#include <sys/mman.h>

using namespace einloom;
using namespace einloom::runtime;

namespace {

const LoomModule &queryTable(const SharedObject &code, std::string_view name) {
  auto query = reinterpret_cast<LoomQuery>(code.find(LOOM_QUERY_SYMBOL));
  if (!query)
    fail(EINLOOM_ERROR_VALUE, name,
         " is damaged: its code lacks " LOOM_QUERY_SYMBOL);
  const LoomModule &table = *query();
  if (table.abi_version != LOOM_ABI_VERSION)
    fail(EINLOOM_ERROR_VALUE, name, " has ABI version ", table.abi_version,
         ", expected ", LOOM_ABI_VERSION);
  if (table.function_bytes != sizeof(LoomFunction) ||
      table.operand_bytes != sizeof(LoomOperand))
    fail(EINLOOM_ERROR_VALUE, name,
         " is damaged: its tables are not those of its ABI version");
  return table;
}

} // namespace

EinloomModule::EinloomModule(Mapping image, std::string_view name,
                             Verify verify)
    : EinloomModule(std::make_shared<Mapping>(std::move(image)), name, verify) {
}

EinloomModule::EinloomModule(std::shared_ptr<const Mapping> image,
                             std::string_view name, Verify verify) {
  std::string_view bytes = image->bytes();
  ModuleFile parts(bytes, name, verify);
  code.emplace(parts.variantFor(Cpu::host()).code, name);
  const LoomModule &table = queryTable(*code, name);
  for (const LoomFunction &function :
       std::span(table.functions, table.function_count))
    functions.emplace_back(*this, function);

  if (parts.constants.empty())
    return;
  // Where the file system has large pages, weights then miss the TLB less.
  madvise(const_cast<char *>(bytes.data()), bytes.size(), MADV_HUGEPAGE);
  constants = reinterpret_cast<const uint8_t *>(parts.constants.data());
  file = std::move(image);
}

const EinloomFunction &EinloomModule::find(std::string_view name) const {
  for (const EinloomFunction &function : functions)
    if (function.code.name == name)
      return function;
  std::string names;
  for (const EinloomFunction &function : functions)
    names.append(names.empty() ? "" : ", ").append(function.code.name);
  fail(EINLOOM_ERROR_VALUE, "the module has no function \"", name,
       "\"; it has ", names.empty() ? "none" : names);
}
