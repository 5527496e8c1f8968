// LoomContext.parallel_for: decides whether a loop is worth sharing, and deals
// its steps out to the threads that turn up.
#ifndef EINLOOM_RUNTIME_EXECUTOR_PARALLEL_FOR_H
#define EINLOOM_RUNTIME_EXECUTOR_PARALLEL_FOR_H

#include "runtime/abi/abi.h"

namespace einloom::runtime {

// `context` belongs to an Execution. A negative `cost` counts as a large one.
int32_t parallelFor(LoomContext *context, LoomTask task, void *closure,
                    int64_t count, int64_t cost, int64_t scratchBytes);

} // namespace einloom::runtime

#endif
