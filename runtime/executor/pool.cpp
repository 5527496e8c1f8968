#include "runtime/executor/pool.h"

#include <optional>

namespace einloom::runtime {
namespace {

using namespace std::chrono_literals;

// Bridges the gap between calls from Python, yet frees the core soon for
// another library's threads.
constexpr auto kLinger = 100us;

// Sleeping adds a wake-up of some 50 us, a tenth of a wait this long.
constexpr auto kPatience = 500us;

// Waking a worker costs the caller up to 20 us in a virtual machine, and the
// worker comes later still. Below some 80 us of work, that is a loss.
constexpr int64_t kCyclesToRepayWakeUp = 250'000;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

// Whether `done` came true within `limit`.
template <typename Done>
bool spin(std::chrono::microseconds limit, Done done) {
  // Reading the clock takes as long as several looks.
  constexpr int kLooks = 32;
  std::optional<std::chrono::steady_clock::time_point> deadline;
  while (true) {
    for (int i = 0; i < kLooks; ++i, relax())
      if (done())
        return true;
    auto now = std::chrono::steady_clock::now();
    if (!deadline)
      deadline = now + limit;
    if (now > *deadline)
      return false;
  }
}

} // namespace

void Pool::run(Job &job, int64_t cost, int wanted) {
  if (helpers > 0 || repaysWakeUp(cost))
    return share(job, wanted);
  job.work(0);
  burstEnd = Clock::now();
}

// Short jobs repay it together, if they come closely enough to keep a helper.
bool Pool::repaysWakeUp(int64_t cost) {
  if (Clock::now() - burstEnd.load() > kLinger)
    burstCost = 0;
  return cost >= kCyclesToRepayWakeUp ||
         (burstCost += cost) >= kCyclesToRepayWakeUp;
}

void Pool::share(Job &job, int wanted) {
  Slot *slot = post(job);
  if (!slot)
    return job.work(0);
  summon(wanted);
  job.work(0);

  std::atomic<uint32_t> &state = slot->state;
  state &= ~Slot::kOpen;
  if (!spin(kPatience, [&] { return state == 0; }))
    for (uint32_t seen = state; seen != 0; seen = state)
      state.wait(seen);
  slot->isTaken.clear(std::memory_order_release);
}

Pool::Slot *Pool::post(Job &job) {
  const Job::Lines lines = job.lines();
  for (Slot &slot : board) {
    if (!slot.isTaken.test_and_set()) {
      slot.job = &job;
      for (size_t i = 0; i < lines.size(); ++i)
        slot.lines[i].store(lines[i], std::memory_order_relaxed);
      slot.state = Slot::kOpen;
      return &slot;
    }
  }
  return nullptr;
}

void Pool::summon(int wanted) noexcept {
  try {
    // Bounded, since a helper may come and go before the next has started.
    for (int i = 0; i < wanted && enlist(wanted); ++i)
      workers->start([](void *pool) { static_cast<Pool *>(pool)->help(); },
                     this);
  } catch (const std::exception &) {
    --helpers; // The system has no thread to spare; the caller does the work.
  }
}

// Counts one more helper, unless there are `limit` already.
bool Pool::enlist(int limit) {
  for (int count = helpers; count < limit;)
    if (helpers.compare_exchange_weak(count, count + 1))
      return true;
  return false;
}

void Pool::help() noexcept {
  do {
    Slot *slot = nullptr;
    while (spin(kLinger, [&] { return (slot = findOpen()) != nullptr; }))
      join(*slot);
    --helpers;
    // A caller that posted just now may have counted on this helper.
  } while (findOpen() && enlist(size - 1));
}

Pool::Slot *Pool::findOpen() {
  for (Slot &slot : board)
    if (slot.state & Slot::kOpen)
      return &slot;
  return nullptr;
}

void Pool::join(Slot &slot) {
  uint32_t seen = slot.state;
  // Each takes as long to come as all together.
  for (const auto &line : slot.lines)
    __builtin_prefetch(line.load(std::memory_order_relaxed));
  if (!(seen & Slot::kOpen) ||
      !slot.state.compare_exchange_strong(seen, seen + Slot::kHelper))
    return;
  // Nobody joins once a helper has left, so the count only rises.
  slot.job->work(seen / Slot::kHelper + 1);
  seen += Slot::kHelper;
  while (!slot.state.compare_exchange_weak(seen, (seen & ~Slot::kOpen) -
                                                     Slot::kHelper)) {
  }
  if (seen / Slot::kHelper == 1)
    slot.state.notify_one();
}

} // namespace einloom::runtime
