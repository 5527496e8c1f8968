// Tensors, and functions whose code is a lambda, for the tests of calls.
#ifndef EINLOOM_TESTS_RUNTIME_FUNCTIONS_H
#define EINLOOM_TESTS_RUNTIME_FUNCTIONS_H

#include "runtime/module/module.h"
#include "tests/runtime/modules.h"

namespace einloom::test {

using Ints = std::vector<int64_t>;

inline constexpr DLDataType kInt32{kDLInt, 32, 1}, kInt4{kDLInt, 4, 1};
inline constexpr int64_t kAny = EINLOOM_DYNAMIC;
inline constexpr uint64_t kPadded = DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED;

// Describes memory that it does not own. Without strides, they are null.
struct Tensor : DLTensor {
  Tensor(void *data, Ints shape, Ints strides = {}, DLDataType type = kInt32,
         uint64_t flags = 0);
  Tensor(const Tensor &) = delete;
  Tensor &operator=(const Tensor &) = delete;

  Ints sizes, steps;
  uint64_t flags;
};

struct Type {
  Ints shape;
  Ints strides = {};
  DLDataType dtype = kInt32;
  uint16_t flags = 0;
  int64_t updates = -1;
  const LoomFormat *format = nullptr;
  int64_t pattern = -1;
};

using Body = std::function<int32_t(LoomContext *, const LoomView *)>;

// Its name is "f".
class Function {
public:
  Function(std::vector<Type> arguments, std::vector<Type> results, Body body,
           int64_t flags = 0);
  ~Function() { dropResults(); }

  // A null result is allocated, and kept in `results` until the next call.
  EinloomStatus operator()(std::initializer_list<const Tensor *> arguments,
                           std::initializer_list<const Tensor *> supplied = {},
                           uint64_t wanted = 0);
  EinloomStatus call(std::initializer_list<EinloomArgument> arguments,
                     std::initializer_list<const Tensor *> supplied = {}) {
    return enter(arguments, supplied, 0);
  }

  const EinloomFunction *get() const { return function.get(); }

  template <typename T = int32_t>
  std::vector<T> values(size_t count) const {
    auto *data = static_cast<const T *>(results[0].allocated->dl_tensor.data);
    return {data, data + count};
  }

  std::array<EinloomResult, 2> results{};

private:
  EinloomStatus enter(std::span<const EinloomArgument> arguments,
                      std::initializer_list<const Tensor *> supplied,
                      uint64_t wanted);
  void dropResults();

  jit::ModulePtr module;
  std::vector<Type> types;
  std::vector<LoomOperand> operands;
  Body body;
  LoomFunction code;
  std::unique_ptr<EinloomFunction> function;
};

// Runs `step(context, begin, end, scratch)` through LoomContext.parallel_for.
template <typename Step>
int32_t parallelFor(LoomContext *context, int64_t count, int64_t cost,
                    int64_t scratchBytes, Step step) {
  LoomTask task = [](LoomContext *context, void *closure, int64_t begin,
                     int64_t end, void *scratch) -> int32_t {
    return (*static_cast<Step *>(closure))(context, begin, end, scratch);
  };
  return context->parallel_for(context, task, &step, count, cost, scratchBytes);
}

// Runs `body(context)` as a function with no operands.
inline EinloomStatus run(const std::function<int32_t(LoomContext *)> &body) {
  return Function({}, {}, [&](LoomContext *context, const LoomView *) {
    return body(context);
  })({});
}

} // namespace einloom::test

#endif
