#include "runtime/executor/threads.h"

#include "runtime/executor/cpus.h"
#include "runtime/executor/pool.h"
#include "runtime/support/error.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <mutex>
#include <pthread.h>
#include <string_view>

namespace einloom::runtime {
namespace {

// All of this outlives static destructors, as running helpers may.
std::atomic<int> chosenCount = 0; // 0 until it is set
std::atomic<int> foundCount = 0;  // 0 until the default is needed
std::array<std::atomic<Pool *>, kMaxThreads + 1> pools; // by their size

std::mutex mutex; // for making a pool

void afterForkInChild() {
  for (std::atomic<Pool *> &pool : pools)
    pool.store(nullptr, std::memory_order_relaxed);
  foundCount = 0; // A worker process is often given CPUs of its own.
  mutex.unlock();
}

[[maybe_unused]] const int kForkHandlers = pthread_atfork(
    [] { mutex.lock(); }, [] { mutex.unlock(); }, afterForkInChild);

int defaultCount() {
  const char *setting = std::getenv("EINLOOM_NUM_THREADS");
  if (!setting || !*setting)
    return static_cast<int>(std::min<int64_t>(usableCpus(), kMaxThreads));
  std::string_view text = setting;
  int count = 0;
  const char *end = std::from_chars(text.begin(), text.end(), count).ptr;
  if (end != text.end() || count < 1 || count > kMaxThreads)
    fail(EINLOOM_ERROR_VALUE, "EINLOOM_NUM_THREADS is \"", text,
         "\", expected a number from 1 to ", kMaxThreads);
  return count;
}

Pool &makePool(int count) {
  std::scoped_lock lock(mutex);
  if (!pools[count])
    pools[count] = new Pool(count);
  return *pools[count];
}

} // namespace

void setThreadCount(int64_t count) {
  if (count < 1 || count > kMaxThreads)
    fail(EINLOOM_ERROR_VALUE, "the thread count is ", count, ", expected 1 to ",
         kMaxThreads);
  chosenCount = static_cast<int>(count);
}

int threadCount() {
  if (chosenCount != 0)
    return chosenCount;
  if (foundCount == 0)
    foundCount = defaultCount();
  return foundCount;
}

Pool &poolOfSize(int count) {
  Pool *pool = pools[count];
  return pool ? *pool : makePool(count);
}

} // namespace einloom::runtime
