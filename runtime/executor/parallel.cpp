#include "runtime/executor/parallel.h"

#include "runtime/executor/first_error.h"
#include "runtime/executor/float_mode.h"
#include "runtime/executor/host.h"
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

thread_local bool insideSharedLoop = false;

class SharedLoop final : public Job {
public:
  SharedLoop(Loop &loop, int64_t count, int64_t cost, int64_t threads,
             size_t scratchBytes)
      : loop(loop), scratchBytes(scratchBytes), count(count), threads(threads),
        grain(std::max<int64_t>(1, count / (cost / kMinCyclesPerRange))) {}

  void work() noexcept override {
    StandardFloatMode mode;
    bool wasInside = std::exchange(insideSharedLoop, true);
    if (!error.guard(false, [&] { return runRanges(); })) {
      succeeded = false;
      next = count;
    }
    insideSharedLoop = wasInside;
  }

  bool outcome() const {
    error.rethrow();
    return succeeded;
  }

private:
  bool runRanges() {
    Scratch scratch(scratchBytes);
    for (int64_t begin = next; begin < count;) {
      int64_t left = count - begin;
      int64_t end =
          begin +
          std::min(left, std::max(grain, left / (threads * kRangesPerShare)));
      if (!next.compare_exchange_weak(begin, end))
        continue;
      if (!loop.step(begin, end, scratch.data()))
        return false;
      begin = next;
    }
    return true;
  }

  Loop &loop;
  const size_t scratchBytes;
  const int64_t count, threads, grain;
  FirstError error;
  std::atomic<bool> succeeded = true;
  alignas(64) std::atomic<int64_t> next = 0;
};

// The host's loop only gathers the threads. They then take ranges as they do in
// the runtime's pool, however the host has divided its loop.
void runOnHost(const EinloomHost &host, Job &job, int64_t threads) {
  EinloomTask join = [](int64_t, int64_t, void *job) {
    static_cast<Job *>(job)->work();
  };
  host.parallel_for(host.pool, threads, join, &job);
  job.work(); // A pool that was cancelled has left steps undone.
}

} // namespace

int availableThreads() {
  if (insideSharedLoop)
    return 1;
  const EinloomHost *host = lentHost();
  // The host may have changed since it was checked.
  return host && host->threads > 0
             ? static_cast<int>(std::min<int64_t>(host->threads, kMaxThreads))
             : threadCount();
}

bool Loop::run(int64_t count, int64_t cost, int threads, size_t scratchBytes) {
  if (count <= 0)
    return true;
  if (cost < 0)
    cost = INT64_MAX;
  auto useful = std::min<int64_t>({threads, count, cost / kMinCyclesPerThread});
  if (useful <= 1)
    return step(0, count, Scratch(scratchBytes).data());

  SharedLoop shared(*this, count, cost, useful, scratchBytes);
  if (const EinloomHost *host = lentHost(); host && host->parallel_for)
    runOnHost(*host, shared, useful);
  else
    poolOfSize(threads).run(shared, cost, static_cast<int>(useful - 1));
  return shared.outcome();
}

} // namespace einloom::runtime
