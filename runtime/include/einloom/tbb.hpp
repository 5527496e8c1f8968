// Runs Einloom's loops in the application's own oneTBB arena.
//
//   einloom::Loan loan(einloom::hostOf(arena));
//
// This is compiled into the application, so it works whichever copy of oneTBB
// the runtime was built with.
#ifndef EINLOOM_TBB_HPP
#define EINLOOM_TBB_HPP

#include "einloom.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

namespace einloom {

// The calling thread may be inside `arena` or outside it.
inline EinloomHost hostOf(tbb::task_arena &arena) {
  EinloomHost host{};
  host.size = sizeof(host);
  host.threads = arena.max_concurrency();
  host.pool = &arena;
  host.parallel_for = [](void *pool, int64_t count, EinloomTask task,
                         void *closure) {
    auto step = [=](int64_t i) { task(i, i + 1, closure); };
    static_cast<tbb::task_arena *>(pool)->execute([&] {
      // While the caller waits, it must not begin another of the arena's jobs.
      tbb::this_task_arena::isolate(
          [&] { tbb::parallel_for(int64_t{0}, count, step); });
    });
  };
  return host;
}

} // namespace einloom

#endif
