// Shares a caller's job with the workers of a oneTBB arena.
//
// The caller posts its job on a small board and starts on it at once. Helpers
// are tasks of the arena that join whatever is posted, and watch the board a
// little longer before they return. So the caller never waits for a worker to
// wake, and loops that follow each other closely pay for one wake-up in all.
#ifndef EINLOOM_RUNTIME_EXECUTOR_POOL_H
#define EINLOOM_RUNTIME_EXECUTOR_POOL_H

#include "runtime/executor/workers.h"

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>

namespace einloom::runtime {

class Job {
public:
  // Runs on several threads at once, and returns when nothing is left to take.
  // Each has a `number` of its own, and the caller's is 0.
  virtual void work(int64_t number) noexcept = 0;

  // Places that the caller has just written, and a helper is about to read.
  using Lines = std::array<const void *, 6>;
  virtual Lines lines() const noexcept = 0;

protected:
  ~Job() = default;
};

// A pool is never destroyed, since its helpers may outlive any caller.
class Pool {
public:
  explicit Pool(int threads) : size(threads), workers(makeWorkers(threads)) {}

  // Counts the caller.
  int threads() const { return size; }

  // Returns when `job` is done. It takes about `cost` cycles on one thread, and
  // has a use for `wanted` helpers.
  void run(Job &job, int64_t cost, int wanted);

private:
  // A place on the board. Its state is a flag and a count of helpers inside.
  struct Slot {
    static constexpr uint32_t kOpen = 1, kHelper = 2;
    // Only callers touch this line, while helpers watch the next.
    alignas(128) std::atomic_flag isTaken;
    alignas(128) std::atomic<uint32_t> state = 0;
    Job *job = nullptr;
    // Read before joining, so they may be another job's.
    std::array<std::atomic<const void *>, Job::Lines().size()> lines{};
  };

  using Clock = std::chrono::steady_clock;

  bool repaysWakeUp(int64_t cost);
  void share(Job &job, int wanted);
  Slot *post(Job &job);
  void summon(int wanted) noexcept;
  bool enlist(int limit);
  void help() noexcept;
  Slot *findOpen();
  static void join(Slot &slot);

  const int size;
  const std::unique_ptr<Workers> workers;
  // With more callers than this the cores are busy, and the rest work alone.
  std::array<Slot, 8> board;
  std::atomic<int> helpers = 0; // summoned, and not yet returned

  // The latest run of jobs that followed each other closely, with no helper.
  std::atomic<int64_t> burstCost = 0;
  std::atomic<Clock::time_point> burstEnd;
};

} // namespace einloom::runtime

#endif
