#include "runtime/executor/execution.h"

#include "runtime/executor/float_mode.h"
#include "runtime/executor/host.h"
#include "runtime/executor/parallel.h"
#include "runtime/support/error.h"

#include <string_view>

namespace einloom::runtime {
namespace {

EinloomStatus statusOf(int64_t fault) {
  switch (fault) {
  case LOOM_FAULT_INDEX:
    return EINLOOM_ERROR_INDEX;
  case LOOM_FAULT_MEMORY:
    return EINLOOM_ERROR_MEMORY;
  default:
    return EINLOOM_ERROR_VALUE;
  }
}

std::string fillIn(std::string_view message, std::span<const int64_t> values) {
  constexpr std::string_view kHole = "{}";
  std::string text;
  for (int64_t value : values) {
    size_t hole = message.find(kHole);
    if (hole == std::string_view::npos)
      break;
    text.append(message, 0, hole).append(std::to_string(value));
    message.remove_prefix(hole + kHole.size());
  }
  return text.append(message);
}

struct TaskLoop final : Loop {
  TaskLoop(LoomContext *context, LoomTask task, void *closure)
      : context(context), task(task), closure(closure) {}

  bool step(int64_t begin, int64_t end, void *scratch) override {
    return task(context, closure, begin, end, scratch) == 0;
  }

  LoomContext *context;
  LoomTask task;
  void *closure;
};

} // namespace

Execution::Execution(const char *name, const uint8_t *constants,
                     uint8_t *prepared)
    : memory(lentAllocator()), name(name),
      outer{{.parallel_for = parallelFor,
             .allocate = allocate,
             .release = release,
             .result = result,
             .fail = fault,
             .constants = constants,
             .prepared = prepared,
             .in_place = nullptr,
             .threads = availableThreads()},
            this} {}

void Execution::run(LoomEntry entry, const LoomView *arguments,
                    ResultSource *results, const uint8_t *inPlace) {
  this->results = results;
  outer.in_place = inPlace;
  inner = outer;
  inner.threads = 1;

  StandardFloatMode mode;
  int32_t status = entry(&outer, arguments);
  error.rethrow();
  if (status != 0)
    fail(EINLOOM_ERROR_INTERNAL, name, ": the code failed without a reason");
}

int32_t Execution::parallelFor(LoomContext *context, LoomTask task,
                               void *closure, int64_t count, int64_t cost,
                               int64_t scratchBytes) {
  Execution &self = of(context);
  return !self.error.guard(false, [&] {
    return TaskLoop(&self.inner, task, closure)
        .run(count, cost, static_cast<int>(context->threads), scratchBytes);
  });
}

void *Execution::allocate(LoomContext *context, int64_t bytes) {
  Execution &self = of(context);
  return self.error.guard<void *>(nullptr,
                                  [&] { return self.memory.allocate(bytes); });
}

void Execution::release(LoomContext *context, void *memory) {
  if (memory)
    of(context).memory.release(memory);
}

void *Execution::result(LoomContext *context, int64_t index,
                        const int64_t *shape) {
  Execution &self = of(context);
  return self.error.guard<void *>(
      nullptr, [&] { return self.results->provide(index, shape); });
}

void Execution::fault(LoomContext *context, int64_t kind, const char *message,
                      const int64_t *values, int64_t count) {
  Execution &self = of(context);
  self.error.guard(false, [&]() -> bool {
    fail(statusOf(kind), self.name, ": ",
         fillIn(message, {values, static_cast<size_t>(count)}));
  });
}

} // namespace einloom::runtime
