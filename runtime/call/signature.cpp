#include "runtime/call/signature.h"

#include "runtime/abi/element_types.h"
#include "runtime/support/error.h"

namespace einloom::runtime {
namespace {

static_assert(EINLOOM_DYNAMIC == LOOM_DYNAMIC);

constexpr int64_t kAnyCount = EINLOOM_DYNAMIC;

void checkCount(const char *function, const char *what, size_t given,
                size_t expected) {
  if (given != expected)
    fail(EINLOOM_ERROR_TYPE, function, ": expected ", expected, ' ', what,
         expected == 1 ? "" : "s", ", got ", given);
}

} // namespace

SparseType::SparseType(const LoomFormat &source, const EinloomType &type)
    : format(source), values{.dtype = type.dtype,
                             .signless = type.signless,
                             .rank = 1,
                             .shape = &kAnyCount} {
  static_cast<EinloomFormat &>(*this) = format.view();
}

Signature::Signature(const LoomFunction &code) : code(code) {
  for (const LoomOperand &operand :
       std::span(code.arguments, code.argument_count))
    arguments.push_back(typeOf(operand));
  for (const LoomOperand &operand : std::span(code.results, code.result_count))
    results.push_back(typeOf(operand));
  signature = {code.name,      arguments.size(), arguments.data(),
               results.size(), results.data(),   code.cost};
}

EinloomType Signature::typeOf(const LoomOperand &operand) {
  if (!abi::findElementType(operand.type_code, operand.type_bits) ||
      operand.rank > abi::kMaxRank)
    fail(EINLOOM_ERROR_VALUE, code.name,
         " has an operand whose type or rank this runtime lacks");
  EinloomType type{.dtype = {operand.type_code, operand.type_bits, 1},
                   .signless = operand.flags & LOOM_OPERAND_SIGNLESS,
                   .rank = operand.rank,
                   .shape = operand.shape,
                   .strides = operand.strides,
                   .pattern_of = operand.format ? operand.pattern : -1,
                   .update_of = operand.updates};
  if (operand.format)
    type.format = &sparseTypes.emplace_front(*operand.format, type);
  return type;
}

void Signature::checkCounts(size_t argumentCount, size_t resultCount) const {
  checkCount(code.name, "argument", argumentCount, arguments.size());
  checkCount(code.name, "result", resultCount, results.size());
}

} // namespace einloom::runtime
