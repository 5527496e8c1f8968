// Where a pool's helpers come from: a oneTBB arena, or else plain threads.
#ifndef EINLOOM_RUNTIME_EXECUTOR_WORKERS_H
#define EINLOOM_RUNTIME_EXECUTOR_WORKERS_H

#include <memory>

namespace einloom::runtime {

class Workers {
public:
  virtual ~Workers() = default;

  // Calls `help(pool)` soon, on another thread.
  virtual void start(void (*help)(void *), void *pool) = 0;
};

// `threads` counts the caller. Only one thread at a time may use this.
std::unique_ptr<Workers> makeWorkers(int threads);

} // namespace einloom::runtime

#endif
