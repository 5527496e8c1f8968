#include "tests/runtime/functions.h"

namespace einloom::test {
namespace {

// An entry has no closure, so it finds its body here.
thread_local const Body *current;

} // namespace

Tensor::Tensor(void *data, Ints shape, Ints strides, DLDataType type,
               uint64_t flags)
    : DLTensor{data, {kDLCPU, 0}, static_cast<int32_t>(shape.size()),
               type, nullptr,     nullptr,
               0},
      sizes(std::move(shape)), steps(std::move(strides)), flags(flags) {
  this->shape = sizes.data();
  this->strides = steps.empty() ? nullptr : steps.data();
}

Function::Function(std::vector<Type> arguments, std::vector<Type> results,
                   Body body, int64_t flags)
    : module(load(moduleFile())), types(std::move(arguments)),
      body(std::move(body)) {
  int64_t argumentCount = std::ssize(types);
  types.insert(types.end(), results.begin(), results.end());
  for (const Type &type : types)
    operands.push_back({type.dtype.code, type.dtype.bits, type.flags,
                        static_cast<int32_t>(type.shape.size()),
                        type.shape.data(),
                        type.strides.empty() ? nullptr : type.strides.data(),
                        type.updates, type.format, type.pattern});
  LoomEntry entry = [](LoomContext *context, const LoomView *views) {
    return (*current)(context, views);
  };
  code = {"f",
          entry,
          flags,
          -1,
          argumentCount,
          operands.data(),
          std::ssize(results),
          operands.data() + argumentCount};
  function = std::make_unique<EinloomFunction>(*module, code);
}

EinloomStatus
Function::operator()(std::initializer_list<const Tensor *> arguments,
                     std::initializer_list<const Tensor *> supplied,
                     uint64_t wanted) {
  std::array<EinloomArgument, 4> bound{};
  std::ranges::transform(arguments, bound.begin(), [](const Tensor *tensor) {
    return EinloomArgument{tensor, tensor->flags};
  });
  return enter({bound.data(), arguments.size()}, supplied, wanted);
}

EinloomStatus Function::enter(std::span<const EinloomArgument> arguments,
                              std::initializer_list<const Tensor *> supplied,
                              uint64_t wanted) {
  dropResults();
  std::ranges::transform(supplied, results.begin(), [&](const Tensor *tensor) {
    return EinloomResult{tensor, tensor ? tensor->flags : wanted, nullptr};
  });
  current = &body;
  return einloom_call(get(), arguments.data(), arguments.size(), results.data(),
                      supplied.size());
}

void Function::dropResults() {
  for (EinloomResult &result : results) {
    einloom_pattern_release(std::exchange(result.pattern, nullptr));
    if (DLManagedTensorVersioned *tensor =
            std::exchange(result.allocated, nullptr))
      tensor->deleter(tensor);
  }
}

} // namespace einloom::test
