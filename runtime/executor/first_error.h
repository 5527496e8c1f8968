// Carries an exception across code that none may cross, such as a kernel or
// another library's pool. Of several threads that fail, the first is heard.
#ifndef EINLOOM_RUNTIME_EXECUTOR_FIRST_ERROR_H
#define EINLOOM_RUNTIME_EXECUTOR_FIRST_ERROR_H

#include <atomic>
#include <exception>

namespace einloom::runtime {

class FirstError {
public:
  // Returns what `action` does, or records its exception and returns `failure`.
  template <typename Result, typename Action>
  Result guard(Result failure, Action action) noexcept {
    try {
      return action();
    } catch (...) {
      if (!failed.test_and_set())
        error = std::current_exception();
      return failure;
    }
  }

  // For when every thread has returned.
  void rethrow() const {
    if (error)
      std::rethrow_exception(error);
  }

private:
  std::atomic_flag failed;
  std::exception_ptr error;
};

} // namespace einloom::runtime

#endif
