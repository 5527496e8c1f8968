#include "runtime/call/call.h"

#include "runtime/call/operands.h"
#include "runtime/call/results.h"
#include "runtime/support/error.h"

namespace einloom::runtime {
namespace {

void checkCount(const char *function, const char *what, size_t given,
                size_t expected) {
  if (given != expected)
    fail(EINLOOM_ERROR_TYPE, function, ": expected ", expected, ' ', what,
         expected == 1 ? "" : "s", ", got ", given);
}

View bindArgument(const EinloomArgument &argument, const EinloomType &type,
                  const Label &label, Temporaries &memory) {
  if (!argument.tensor)
    fail(EINLOOM_ERROR_VALUE, label, " is null, expected a tensor");
  View view =
      checkOperand(*argument.tensor, argument.flags, type, label, memory);
  if (view.packed || !stridesFit(view.shape, view.strides, type.strides))
    view = stageArgument(view, type, label, memory);
  return view;
}

void checkAndRun(const EinloomFunction &function,
                 std::span<const EinloomArgument> arguments,
                 std::span<EinloomResult> results) {
  const char *name = function.code.name;
  checkCount(name, "argument", arguments.size(), function.arguments.size());
  checkCount(name, "result", results.size(), function.results.size());

  Execution execution(name, function.module.constants,
                      function.module.prepared);
  Temporaries &memory = execution.memory;
  std::span views = memory.array<View>(arguments.size());
  std::span bound = memory.array<LoomView>(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    views[i] =
        bindArgument(arguments[i], function.arguments[i],
                     {name, "argument", static_cast<int64_t>(i)}, memory);
    bound[i] = {views[i].data, views[i].shape.data(), views[i].strides};
  }
  Results places(function, views, results, memory);
  execution.run(function.code.entry, bound.data(), &places,
                places.inPlaceFlags());
  places.finish();
}

} // namespace

void call(const EinloomFunction &function,
          std::span<const EinloomArgument> arguments,
          std::span<EinloomResult> results) {
  for (EinloomResult &result : results)
    result.allocated = nullptr;
  try {
    checkAndRun(function, arguments, results);
  } catch (...) {
    for (EinloomResult &result : results)
      if (DLManagedTensorVersioned *tensor =
              std::exchange(result.allocated, nullptr))
        tensor->deleter(tensor);
    throw;
  }
}

} // namespace einloom::runtime
