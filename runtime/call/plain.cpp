#include "runtime/call/plain.h"

#include "runtime/call/operands.h"
#include "runtime/executor/execution.h"
#include "runtime/module/module.h"

#include <algorithm>
#include <functional>

namespace einloom::runtime {
namespace {

// Beyond these, the checks are a small part of any call.
constexpr size_t kMaxOperands = 16;
constexpr int32_t kMaxRank = 8;
constexpr int64_t kMaxElements = INT32_MAX; // so that no product overflows

struct PlainOperand {
  [[gnu::always_inline]] bool bind(const DLTensor *tensor,
                                   const EinloomType &type) {
    if (!tensor || !tensor->data || tensor->device.device_type != kDLCPU ||
        tensor->ndim != type.rank || tensor->dtype.code != type.dtype.code ||
        tensor->dtype.bits != type.dtype.bits || tensor->dtype.lanes != 1 ||
        type.dtype.bits < 8 || type.rank > kMaxRank || type.strides ||
        type.format || (!tensor->shape && type.rank > 0))
      return false;
    int64_t count = 1;
    for (int32_t d = type.rank; d-- > 0;) {
      int64_t size = tensor->shape[d], wanted = type.shape[d];
      if (size < 1 || size > kMaxElements ||
          (size != wanted && wanted != EINLOOM_DYNAMIC) ||
          (tensor->strides && tensor->strides[d] != count && size > 1))
        return false;
      strides[d] = count;
      count *= size;
      if (count > kMaxElements)
        return false;
    }
    begin = static_cast<std::byte *>(tensor->data) + tensor->byte_offset;
    end = begin + count * bytesOf(type.dtype);
    return true;
  }

  bool overlaps(const PlainOperand &other) const {
    return std::less{}(begin, other.end) && std::less{}(other.begin, end);
  }

  std::byte *begin;
  std::byte *end;
  std::array<int64_t, kMaxRank> strides;
};

class SuppliedResults final : public ResultSource {
public:
  SuppliedResults(const char *function, std::span<const EinloomResult> results)
      : function(function), results(results) {}

  void *provide(int64_t index, const int64_t *shape) override {
    const DLTensor &tensor = *results[index].supplied;
    for (int32_t d = 0; d < tensor.ndim; ++d)
      if (tensor.shape[d] != shape[d])
        checkShape(Sizes(tensor.shape, tensor.ndim), Sizes(shape, tensor.ndim),
                   {function, "out"});
    return static_cast<std::byte *>(tensor.data) + tensor.byte_offset;
  }
  void setPattern(int64_t, const Pattern &) override {}

private:
  const char *function;
  std::span<const EinloomResult> results;
};

// A dynamic size is compared only when its result is asked for, and by then
// another result may have been written to.
bool isSafeToWrite(const EinloomType &type, size_t resultCount) {
  return type.update_of < 0 &&
         (resultCount == 1 ||
          std::count(type.shape, type.shape + type.rank, EINLOOM_DYNAMIC) == 0);
}

} // namespace

bool tryPlainCall(const EinloomFunction &function,
                  std::span<const EinloomArgument> arguments,
                  std::span<const EinloomResult> results) {
  if (results.empty() || !results[0].supplied ||
      arguments.size() + results.size() > kMaxOperands ||
      function.code.flags & LOOM_FUNCTION_FAILS_LATE)
    return false;

  std::array<PlainOperand, kMaxOperands> operands;
  std::array<LoomView, kMaxOperands> views;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const EinloomArgument &given = arguments[i];
    if (given.pattern || !operands[i].bind(given.tensor, function.arguments[i]))
      return false;
    views[i] = {operands[i].begin, given.tensor->shape,
                operands[i].strides.data()};
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const EinloomType &type = function.results[i];
    PlainOperand &result = operands[arguments.size() + i];
    if (results[i].flags & DLPACK_FLAG_BITMASK_READ_ONLY ||
        !result.bind(results[i].supplied, type) ||
        !isSafeToWrite(type, results.size()))
      return false;
    for (const PlainOperand *other = operands.data(); other != &result; ++other)
      if (result.overlaps(*other))
        return false;
  }

  static constexpr std::array<uint8_t, kMaxOperands> kNoneInPlace{};
  SuppliedResults places(function.code.name, results);
  Execution(function.code.name, function.module.constants)
      .run(function.code.entry, views.data(), &places, kNoneInPlace.data());
  return true;
}

} // namespace einloom::runtime
