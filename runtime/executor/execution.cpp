#include "runtime/executor/execution.h"

#include "runtime/executor/float_mode.h"
#include "runtime/executor/host.h"
#include "runtime/executor/parallel.h"
#include "runtime/executor/profile.h"
#include "runtime/sparse/derive.h"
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
  TaskLoop(LoomContext *context, LoomTask task, void *captures)
      : context(context), task(task), captures(captures) {}

  bool step(int64_t begin, int64_t end, void *scratch) override {
    return task(context, captures, begin, end, scratch) == 0;
  }

  const void *closure() const override { return captures; }

  LoomContext *context;
  LoomTask task;
  void *captures;
};

} // namespace

Execution::Execution(const char *name, const uint8_t *constants)
    : memory(lentAllocator()), name(name),
      outer{{.parallel_for = parallelFor,
             .allocate = allocate,
             .release = release,
             .result = result,
             .fail = fault,
             .constants = constants,
             .in_place = nullptr,
             .threads = availableThreads(),
             .derive = derive,
             .pattern_array = patternArray,
             .result_pattern = resultPattern},
            this} {}

void Execution::run(LoomEntry entry, const LoomView *arguments,
                    ResultSource *results, const uint8_t *inPlace) {
  this->results = results;
  outer.in_place = inPlace;
  inner = outer;
  inner.threads = 1;
  Profile::observe(outer);

  StandardFloatMode mode;
  int32_t status = entry(&outer, arguments);
  error.rethrow();
  if (status != 0)
    fail(EINLOOM_ERROR_INTERNAL, name, ": the code failed without a reason");
}

const Pattern *Execution::keep(PatternRef pattern) {
  std::scoped_lock lock(patternsMutex);
  return patterns.emplace_back(std::move(pattern)).get();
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

const LoomPattern *Execution::derive(LoomContext *context, int64_t derivation,
                                     const LoomFormat *format,
                                     const int64_t *shape,
                                     const int64_t *integers,
                                     const void *const *inputs) {
  Execution &self = of(context);
  return self.error.guard<const Pattern *>(nullptr, [&] {
    try {
      return self.keep(
          runtime::derive(derivation, *format, shape, integers, inputs));
    } catch (const Error &cause) {
      fail(cause.status, self.name, ": ", cause.what());
    }
  });
}

int32_t Execution::patternArray(LoomContext *context,
                                const LoomPattern *pattern, int64_t role,
                                int64_t index, LoomArray *array) {
  return of(context).error.guard(1, [&] {
    *array = Pattern::of(pattern).array(role, index);
    return 0;
  });
}

int32_t Execution::resultPattern(LoomContext *context, int64_t index,
                                 const LoomPattern *pattern) {
  Execution &self = of(context);
  return self.error.guard(1, [&] {
    self.results->setPattern(index, Pattern::of(pattern));
    return 0;
  });
}

} // namespace einloom::runtime
