// The process's thread count, and the pool that goes with it.
#ifndef EINLOOM_RUNTIME_EXECUTOR_THREADS_H
#define EINLOOM_RUNTIME_EXECUTOR_THREADS_H

#include <cstdint>

namespace einloom::runtime {

class Pool;

inline constexpr int kMaxThreads = 1024;

// Calls that have begun keep the count that they began with.
void setThreadCount(int64_t count);

// Throws if it needs EINLOOM_NUM_THREADS and it is not a valid count.
int threadCount();

Pool &poolOfSize(int count);

} // namespace einloom::runtime

#endif
