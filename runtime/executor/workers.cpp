#include "runtime/executor/workers.h"

#include <atomic>
#include <latch>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>
#include <utility>
#include <vector>

#ifndef EINLOOM_WITHOUT_TBB
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#endif

namespace einloom::runtime {
namespace {

class PlainThreads final : public Workers {
  void start(void (*help)(void *), void *pool) override {
    std::thread(help, pool).detach();
  }
};

#ifndef EINLOOM_WITHOUT_TBB
// oneTBB ends the process if it cannot start a thread, as under a cap on
// addresses or tasks. So the system is asked first, in a way that can fail.
void requireRoomFor(int count) {
  // A thread's first malloc reserves this much, of which it keeps half.
  size_t addresses = count * (size_t{128} << 20);
  void *reserved =
      mmap(nullptr, addresses, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (reserved == MAP_FAILED)
    throw std::bad_alloc();
  munmap(reserved, addresses);

  std::latch leave(1);
  std::vector<std::thread> threads;
  std::exception_ptr refusal;
  try {
    while (std::ssize(threads) < count)
      threads.emplace_back([&] { leave.wait(); });
  } catch (const std::exception &) {
    refusal = std::current_exception();
  }
  leave.count_down();
  for (std::thread &thread : threads)
    thread.join();
  if (refusal)
    std::rethrow_exception(refusal);
}

class Arena final : public Workers {
public:
  // oneTBB starts a thread for each core unless told otherwise. The lowest
  // limit in the process wins, so this can never override the host's.
  explicit Arena(int threads) : arena(threads) {
    constexpr auto kLimit = tbb::global_control::max_allowed_parallelism;
    static tbb::global_control *raised = nullptr; // outlives every helper
    if (std::cmp_greater(threads, tbb::global_control::active_value(kLimit)))
      delete std::exchange(raised, new tbb::global_control(kLimit, threads));
    gather(
        std::min<size_t>(threads, tbb::global_control::active_value(kLimit)) -
        1);
  }

private:
  // Has the workers started while there is room for them. They last for good.
  void gather(size_t workers) {
    using Clock = std::chrono::steady_clock;
    // The host may be keeping some of them busy.
    auto deadline = Clock::now() + std::chrono::milliseconds(50);
    auto arrived = std::make_shared<std::atomic<size_t>>(0);
    auto wait = [=] {
      while (*arrived < workers && Clock::now() < deadline)
        std::this_thread::sleep_for(std::chrono::microseconds(50));
    };
    for (size_t i = 0; i < workers; ++i)
      arena.enqueue([=] { ++*arrived, wait(); });
    wait();
  }

  void start(void (*help)(void *), void *pool) override {
    arena.enqueue([=] { help(pool); });
  }

  tbb::task_arena arena;
};
#endif

} // namespace

std::unique_ptr<Workers> makeWorkers(int threads) {
#ifndef EINLOOM_WITHOUT_TBB
  // oneTBB cannot restart its workers in a child of fork.
  static const pid_t kFirstUser = getpid();
  static bool wasRefused = false; // which may have left oneTBB half set up
  try {
    if (getpid() == kFirstUser && !wasRefused) {
      // The caller's share is room for oneTBB's own memory.
      requireRoomFor(threads);
      return std::make_unique<Arena>(threads);
    }
  } catch (const std::exception &) {
    wasRefused = true;
  }
#endif
  return std::make_unique<PlainThreads>();
}

} // namespace einloom::runtime
