#include "runtime/executor/parallel_for.h"

#include "runtime/executor/execution.h"
#include "runtime/executor/float_mode.h"
#include "runtime/executor/pool.h"
#include "runtime/executor/threads.h"
#include "runtime/memory/scratch.h"

#include <algorithm>

namespace einloom::runtime {
namespace {

// About 8 us. Below that, moving operands to another core's cache is a loss.
constexpr int64_t kMinCyclesPerThread = 25'000;

// Taking a range moves a cache line between cores, some 200 cycles.
constexpr int64_t kMinCyclesPerRange = 8'000;

// A thread takes this fraction of its share of what is left. Ranges so start
// long and end short, and threads finish together even if one came late.
constexpr int64_t kRangesPerShare = 4;

class SharedLoop final : public Job {
public:
  SharedLoop(Execution &execution, LoomTask task, void *closure, int64_t count,
             int64_t cost, int64_t scratchBytes, int64_t threads)
      : execution(execution), task(task), closure(closure), count(count),
        scratchBytes(scratchBytes), threads(threads),
        grain(std::max<int64_t>(1, count / (cost / kMinCyclesPerRange))) {}

  void work() noexcept override {
    StandardFloatMode mode;
    if (execution.guard(1, [&] { return runRanges(); }) != 0) {
      status = 1;
      next = count;
    }
  }

  std::atomic<int32_t> status = 0;

private:
  int32_t runRanges() {
    Scratch scratch(scratchBytes);
    for (int64_t begin = next; begin < count;) {
      int64_t left = count - begin;
      int64_t end =
          begin +
          std::min(left, std::max(grain, left / (threads * kRangesPerShare)));
      if (!next.compare_exchange_weak(begin, end))
        continue;
      if (task(execution.taskContext(), closure, begin, end, scratch.data()) !=
          0)
        return 1;
      begin = next;
    }
    return 0;
  }

  Execution &execution;
  const LoomTask task;
  void *const closure;
  const int64_t count, scratchBytes, threads, grain;
  alignas(64) std::atomic<int64_t> next = 0;
};

} // namespace

int32_t parallelFor(LoomContext *context, LoomTask task, void *closure,
                    int64_t count, int64_t cost, int64_t scratchBytes) {
  if (count <= 0)
    return 0;
  if (cost < 0)
    cost = INT64_MAX;
  Execution &execution = Execution::of(context);
  int64_t threads =
      std::min({context->threads, count, cost / kMinCyclesPerThread});
  return execution.guard(1, [&] {
    if (threads <= 1) {
      Scratch scratch(scratchBytes);
      return task(execution.taskContext(), closure, 0, count, scratch.data());
    }
    SharedLoop loop(execution, task, closure, count, cost, scratchBytes,
                    threads);
    poolOfSize(static_cast<int>(context->threads))
        .run(loop, cost, static_cast<int>(threads - 1));
    return loop.status.load();
  });
}

} // namespace einloom::runtime
