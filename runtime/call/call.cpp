#include "runtime/call/call.h"

#include "runtime/call/plain.h"
#include "runtime/call/results.h"
#include "runtime/module/module.h"
#include "runtime/support/boundary.h"

#include <algorithm>

namespace einloom::runtime {
namespace {

void checkAndRun(const EinloomFunction &function,
                 std::span<const EinloomArgument> given,
                 std::span<EinloomResult> results) {
  Execution execution(function.code.name, function.module.constants);
  Arguments arguments(function, given, execution);
  Results places(function, arguments, results, execution.memory);
  execution.run(function.code.entry, arguments.forCode(), &places,
                places.inPlaceFlags());
  places.finish();
}

void discard(EinloomResult &result) {
  if (DLManagedTensorVersioned *tensor =
          std::exchange(result.allocated, nullptr))
    tensor->deleter(tensor);
  if (const EinloomPattern *pattern = std::exchange(result.pattern, nullptr))
    Pattern::of(pattern).release();
}

// Hears LoomFunction.shapes, which asks for every result and writes none.
class ShapeRecorder final : public ResultSource {
public:
  // Begins with what the signature says.
  ShapeRecorder(const Signature &function, std::span<int64_t *const> shapes)
      : types(function.results), shapes(shapes) {
    for (size_t i = 0; i < types.size(); ++i) {
      required(shapes[i], types[i].rank, "shapes[i]");
      provide(static_cast<int64_t>(i), types[i].shape);
    }
  }

  void *provide(int64_t index, const int64_t *shape) override {
    std::copy_n(shape, types[index].rank, shapes[index]);
    return this;
  }
  void setPattern(int64_t, const Pattern &) override {}

private:
  std::span<const EinloomType> types;
  std::span<int64_t *const> shapes;
};

} // namespace

void call(const EinloomFunction &function,
          std::span<const EinloomArgument> arguments,
          std::span<EinloomResult> results) {
  for (EinloomResult &result : results) {
    result.allocated = nullptr;
    result.pattern = nullptr;
  }
  function.checkCounts(arguments.size(), results.size());
  if (tryPlainCall(function, arguments, results))
    return;
  try {
    checkAndRun(function, arguments, results);
  } catch (...) {
    std::ranges::for_each(results, discard);
    throw;
  }
}

void findResultShapes(const EinloomFunction &function,
                      std::span<const EinloomArgument> given,
                      std::span<int64_t *const> shapes) {
  function.checkCounts(given.size(), shapes.size());
  Execution execution(function.code.name, function.module.constants);
  Arguments arguments(function, given, execution, Arguments::Use::Sizes);
  ShapeRecorder recorder(function, shapes);
  if (function.code.shapes)
    execution.run(function.code.shapes, arguments.forCode(), &recorder);
}

} // namespace einloom::runtime
