#include "runtime/module/module.h"

#include "runtime/abi/element_types.h"
#include "runtime/executor/execution.h"
#include "runtime/support/error.h"

using namespace einloom;
using namespace einloom::runtime;

namespace {

static_assert(EINLOOM_DYNAMIC == LOOM_DYNAMIC);

std::vector<EinloomType> typesOf(const char *function,
                                 const LoomOperand *operands, int64_t count) {
  std::vector<EinloomType> types;
  for (const LoomOperand &operand : std::span(operands, count)) {
    if (!abi::findElementType(operand.type_code, operand.type_bits) ||
        operand.rank > abi::kMaxRank)
      fail(EINLOOM_ERROR_VALUE, function,
           " has an operand whose type or rank this runtime lacks");
    types.push_back({.dtype = {operand.type_code, operand.type_bits, 1},
                     .signless = operand.flags & LOOM_OPERAND_SIGNLESS,
                     .rank = operand.rank,
                     .shape = operand.shape,
                     .strides = operand.strides});
  }
  return types;
}

const LoomModule &queryTable(const SharedObject &code, std::string_view name) {
  auto query = reinterpret_cast<LoomQuery>(code.find(LOOM_QUERY_SYMBOL));
  if (!query)
    fail(EINLOOM_ERROR_VALUE, name,
         " is damaged: its code lacks " LOOM_QUERY_SYMBOL);
  const LoomModule &table = *query();
  if (table.abi_version != LOOM_ABI_VERSION)
    fail(EINLOOM_ERROR_VALUE, name, " has ABI version ", table.abi_version,
         ", expected ", LOOM_ABI_VERSION);
  return table;
}

} // namespace

EinloomFunction::EinloomFunction(const EinloomModule &module,
                                 const LoomFunction &code)
    : module(module), code(code),
      arguments(typesOf(code.name, code.arguments, code.argument_count)),
      results(typesOf(code.name, code.results, code.result_count)),
      signature{code.name,      arguments.size(), arguments.data(),
                results.size(), results.data(),   code.cost} {}

EinloomModule::EinloomModule(Mapping image, std::string_view name,
                             Verify verify) {
  ModuleParts parts = readModule(image.bytes(), name, Cpu::host(), verify);
  const LoomModule &table = queryTable(code.emplace(parts.code, name), name);
  for (const LoomFunction &function :
       std::span(table.functions, table.function_count))
    functions.emplace_back(*this, function);

  if (!parts.constants.empty()) {
    constants = reinterpret_cast<const uint8_t *>(parts.constants.data());
    file = std::move(image);
  }
  preparedBlock = Block(table.prepared_bytes);
  prepared = reinterpret_cast<uint8_t *>(preparedBlock.data());
  if (table.prepare)
    Execution("preparing constants", constants, prepared).run(table.prepare);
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
