// The time of each kernel that one thread calls. It takes the place of the
// callbacks in a call's context, so generated code has nothing to do for it.
#ifndef EINLOOM_RUNTIME_EXECUTOR_PROFILE_H
#define EINLOOM_RUNTIME_EXECUTOR_PROFILE_H

#include "runtime/abi/abi.h"

#include <chrono>
#include <deque>
#include <string>
#include <unordered_map>

namespace einloom::runtime {

// Records the calls of the thread that makes it, for as long as it exists.
class Profile {
public:
  struct Row {
    std::string kernel;
    int64_t runs = 0;
    std::chrono::steady_clock::duration time{};
  };

  Profile();
  Profile(const Profile &) = delete;
  Profile &operator=(const Profile &) = delete;
  ~Profile();

  // For the context of each call, before it runs.
  static void observe(LoomContext &context) {
    if (active)
      active->intercept(context);
  }

  // In the order of their first runs.
  std::deque<Row> rows;

private:
  void intercept(LoomContext &context);

  template <auto Callback, typename... Arguments>
  auto timed(const char *kernel, Arguments... arguments) noexcept;

  static inline thread_local Profile *active = nullptr;
  Profile *outer;
  LoomContext original{};
  std::unordered_map<std::string_view, Row *> rowOf;
};

} // namespace einloom::runtime

#endif
