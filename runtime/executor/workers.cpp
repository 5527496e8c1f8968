#include "runtime/executor/workers.h"

#include <thread>
#include <unistd.h>
#include <utility>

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
class Arena final : public Workers {
public:
  // oneTBB starts a thread for each core unless told otherwise. The lowest
  // limit in the process wins, so this can never override the host's.
  explicit Arena(int threads) : arena(threads) {
    constexpr auto kLimit = tbb::global_control::max_allowed_parallelism;
    static tbb::global_control *raised = nullptr; // outlives every helper
    if (std::cmp_greater(threads, tbb::global_control::active_value(kLimit)))
      delete std::exchange(raised, new tbb::global_control(kLimit, threads));
  }

private:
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
  if (getpid() == kFirstUser)
    return std::make_unique<Arena>(threads);
#endif
  return std::make_unique<PlainThreads>();
}

} // namespace einloom::runtime
