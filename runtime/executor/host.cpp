#include "runtime/executor/host.h"

#include "runtime/executor/threads.h"
#include "runtime/support/error.h"

namespace einloom::runtime {
namespace {

thread_local const EinloomHost *lent = nullptr;

void check(const EinloomHost &host) {
  if (host.size < sizeof(EinloomHost))
    fail(EINLOOM_ERROR_VALUE, "the host's `size` is ", host.size,
         ", expected sizeof(EinloomHost)");
  if (host.threads < 0 || host.threads > kMaxThreads)
    fail(EINLOOM_ERROR_VALUE, "the host's `threads` is ", host.threads,
         ", expected 0 to ", kMaxThreads);
  if (!host.allocate != !host.release)
    fail(EINLOOM_ERROR_VALUE,
         "the host has one of `allocate` and `release`, expected both or none");
}

} // namespace

const EinloomHost *lend(const EinloomHost *host) {
  if (host)
    check(*host);
  return std::exchange(lent, host);
}

const EinloomHost *lentHost() { return lent; }

Allocator lentAllocator() {
  return lent ? Allocator{lent->allocate, lent->release, lent->allocator}
              : Allocator{};
}

} // namespace einloom::runtime
