// Starts threads at one moment, so that their first steps meet.
#ifndef EINLOOM_TESTS_RUNTIME_TOGETHER_H
#define EINLOOM_TESTS_RUNTIME_TOGETHER_H

#include <atomic>
#include <thread>
#include <vector>

namespace einloom::test {

// Calls action(0) to action(count - 1), each on a thread, and waits for them.
template <typename Action>
void together(int count, Action action) {
  std::atomic<int> arrived = 0;
  std::vector<std::thread> threads(count);
  for (int i = 0; i < count; ++i)
    threads[i] = std::thread([&, i] {
      for (++arrived; arrived < count;)
        std::this_thread::yield();
      action(i);
    });
  for (std::thread &thread : threads)
    thread.join();
}

} // namespace einloom::test

#endif
