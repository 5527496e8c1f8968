// What the runtime exports for the libraries that are installed beside it. It
// may change in any release.
#ifndef EINLOOM_RUNTIME_SPARSE_PRIVATE_API_H
#define EINLOOM_RUNTIME_SPARSE_PRIVATE_API_H

#include "einloom/einloom.h"

EINLOOM_BEGIN_API

// Covers [0, count) with calls of `task`, on the threads that a call would use.
// They take about `cost` cycles in all, and may throw.
void einloom_private_parallel_for(int64_t count, int64_t cost, EinloomTask task,
                                  void *closure);

EINLOOM_END_API

#endif
