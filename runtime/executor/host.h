// What the application has lent to this thread: a thread count, a pool and an
// allocator.
#ifndef EINLOOM_RUNTIME_EXECUTOR_HOST_H
#define EINLOOM_RUNTIME_EXECUTOR_HOST_H

#include "einloom/einloom.h"
#include "runtime/memory/block.h"

namespace einloom::runtime {

// Checks `host`, which may be null, and returns the one that it replaces.
const EinloomHost *lend(const EinloomHost *host);

// Null if nothing is lent.
const EinloomHost *lentHost();

Allocator lentAllocator();

} // namespace einloom::runtime

#endif
