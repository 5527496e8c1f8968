#include "runtime/executor/threads.h"

#include "runtime/executor/pool.h"
#include "runtime/support/error.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <mutex>
#include <pthread.h>
#include <sched.h>
#include <string_view>

namespace einloom::runtime {
namespace {

// All of this outlives static destructors, as running helpers may.
std::atomic<int> chosenCount = 0; // 0 until it is set or first needed
std::array<std::atomic<Pool *>, kMaxThreads + 1> pools; // by their size

std::mutex mutex; // for making a pool

void afterForkInChild() {
  for (std::atomic<Pool *> &pool : pools)
    pool.store(nullptr, std::memory_order_relaxed);
  mutex.unlock();
}

[[maybe_unused]] const int kForkHandlers = pthread_atfork(
    [] { mutex.lock(); }, [] { mutex.unlock(); }, afterForkInChild);

int usableCpus() {
  std::array<cpu_set_t, 8> mask{}; // Linux supports up to 8192 CPUs.
  sched_getaffinity(0, sizeof(mask), mask.data());
  return std::clamp(CPU_COUNT_S(sizeof(mask), mask.data()), 1, kMaxThreads);
}

int defaultCount() {
  const char *setting = std::getenv("EINLOOM_NUM_THREADS");
  if (!setting || !*setting)
    return usableCpus();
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
  if (int unset = 0; chosenCount == unset)
    chosenCount.compare_exchange_strong(unset, defaultCount());
  return chosenCount;
}

Pool &poolOfSize(int count) {
  Pool *pool = pools[count];
  return pool ? *pool : makePool(count);
}

} // namespace einloom::runtime
