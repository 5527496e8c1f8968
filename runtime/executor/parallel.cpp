#include "runtime/executor/parallel.h"

#include "runtime/executor/first_error.h"
#include "runtime/executor/float_mode.h"
#include "runtime/executor/host.h"
#include "runtime/executor/pool.h"
#include "runtime/executor/threads.h"
#include "runtime/memory/scratch.h"

#include <algorithm>
#include <array>
#include <thread>

namespace einloom::runtime {
namespace {

// About 8 us. Below that, moving operands to another core's cache is a loss.
constexpr int64_t kMinCyclesPerThread = 25'000;

// Taking a range moves a cache line between cores, some 200 cycles.
constexpr int64_t kMinCyclesPerRange = 8'000;

// A thread takes this fraction of what is left of a share. Ranges so start long
// and end short, and threads finish together even if one came late.
constexpr int64_t kRangesPerShare = 4;

// They lie on the caller's stack. More threads go several to one.
constexpr int64_t kMaxShares = 16;

// Zen 5 fetches the lines around one that it misses. If another thread's share
// were among them, that thread would have to win it back for every range.
constexpr size_t kShareSpacing = 256;

// Both ends of a share fit one atomic word.
constexpr int64_t kMaxGrains = int64_t{1} << 30;

thread_local bool insideSharedLoop = false;

// A thread starts on a share of its own, and then helps with the others. When a
// loop is run again, its steps so meet the caches that hold their operands.
// Help comes from a share's far end, so that only the boundary moves.
class SharedLoop final : public Job {
public:
  SharedLoop(Loop &loop, int64_t count, int64_t cost, int64_t threads,
             size_t scratchBytes)
      : loop(loop), scratchBytes(scratchBytes),
        used(std::min(threads, kMaxShares)),
        divisor(kRangesPerShare * ((threads + used - 1) / used)), count(count),
        grains(std::min(count, std::min(cost / kMinCyclesPerRange, kMaxGrains) /
                                   used * used)) {
    auto start = [&](int64_t i) {
      return static_cast<uint32_t>(grains / used * i +
                                   std::min(i, grains % used));
    };
    tail = grains / (cost / kMinCyclesPerThread);
    for (int64_t i = 0; i < used; ++i) {
      shares[i].left.store({start(i), start(i + 1)}, std::memory_order_relaxed);
      shares[i].first = start(i);
    }
  }

  void work(int64_t number) noexcept override {
    StandardFloatMode mode;
    bool wasInside = std::exchange(insideSharedLoop, true);
    if (!error.guard(false, [&] { return runShares(number); }))
      succeeded = false;
    insideSharedLoop = wasInside;
  }

  Lines lines() const noexcept override {
    const auto *closure = static_cast<const char *>(loop.closure());
    return {this, &succeeded, &shares[1], &loop, closure, closure + 64};
  }

  bool outcome() const {
    error.rethrow();
    return succeeded;
  }

private:
  struct alignas(8) Grains {
    uint32_t begin, end;
  };
  struct alignas(kShareSpacing) Share {
    std::atomic<Grains> left;
    uint32_t first;
  };

  // The first step of a grain: count * grain / grains, without overflow.
  int64_t stepOf(int64_t grain) const {
    return count / grains * grain + count % grains * grain / grains;
  }

  bool runShares(int64_t own) {
    Scratch scratch(scratchBytes);
    // A share of one grain is gone by now, and stays so.
    if (own != 0 && grains <= used)
      __builtin_prefetch(&shares[0]);
    for (int64_t i = 0; i < used; ++i)
      if (!runRanges(shares[(own + i) % used], /*isOwn=*/i == 0,
                     scratch.data()))
        return false;
    return true;
  }

  bool runRanges(Share &share, bool isOwn, void *scratch) {
    for (Grains left = share.left; left.begin < left.end && succeeded;) {
      // The owner has begun, and finishes sooner than its lines would move.
      if (!isOwn && left.begin != share.first && left.end - left.begin <= tail)
        break;
      auto size = static_cast<uint32_t>(
          std::max<int64_t>(1, (left.end - left.begin) / divisor));
      uint32_t cut = isOwn ? left.begin + size : left.end - size;
      Grains front{left.begin, cut}, back{cut, left.end};
      if (!share.left.compare_exchange_weak(left, isOwn ? back : front))
        continue;
      Grains taken = isOwn ? front : back;
      if (!loop.step(stepOf(taken.begin), stepOf(taken.end), scratch))
        return false;
      left = share.left;
    }
    return true;
  }

  Loop &loop;
  const size_t scratchBytes;
  const int64_t used, divisor, count;
  const int64_t grains; // as many in each share, if there are steps enough
  int64_t tail;         // the grains that are not worth helping with
  FirstError error;
  std::atomic<bool> succeeded = true;
  std::array<Share, kMaxShares> shares;
};

// The host's loop only gathers the threads. They then take ranges as they do in
// the runtime's pool, however the host has divided its loop.
void runOnHost(const EinloomHost &host, Job &job, int64_t threads) {
  struct Gathering {
    Job &job;
    const std::thread::id caller = std::this_thread::get_id();
    std::atomic<int64_t> arrivals = 0;
  } gathering{job};
  EinloomTask join = [](int64_t, int64_t, void *state) {
    auto &[job, caller, arrivals] = *static_cast<Gathering *>(state);
    for (const void *line : job.lines())
      __builtin_prefetch(line);
    job.work(std::this_thread::get_id() == caller ? 0 : ++arrivals);
  };
  host.parallel_for(host.pool, threads, join, &gathering);
  job.work(0); // A pool that was cancelled has left steps undone.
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
