// One run of generated code: the LoomContext that it sees, the memory that it
// holds, and the first error that any of its threads met.
#ifndef EINLOOM_RUNTIME_EXECUTOR_EXECUTION_H
#define EINLOOM_RUNTIME_EXECUTOR_EXECUTION_H

#include "runtime/abi/abi.h"
#include "runtime/memory/temporaries.h"

#include <atomic>
#include <exception>

namespace einloom::runtime {

// Answers LoomContext.result.
class ResultSource {
public:
  virtual void *provide(int64_t index, const int64_t *shape) = 0;

protected:
  ~ResultSource() = default;
};

class Execution {
public:
  // `name` begins the messages of faults.
  Execution(const char *name, const uint8_t *constants, uint8_t *prepared);

  // Throws what went wrong, once every thread has left the code.
  void run(LoomEntry entry, const LoomView *arguments = nullptr,
           ResultSource *results = nullptr, const uint8_t *inPlace = nullptr);

  static Execution &of(LoomContext *context) {
    return *static_cast<Context *>(context)->execution;
  }

  // No exception may cross generated code. This returns what `action` does, or
  // records its exception and returns `failure`.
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

  // What tasks see. It never changes during a run, so all threads share it.
  LoomContext *taskContext() { return &inner; }

  Temporaries memory;

private:
  struct Context : LoomContext {
    Execution *execution;
  };

  static void *allocate(LoomContext *context, int64_t bytes);
  static void release(LoomContext *context, void *memory);
  static void *result(LoomContext *context, int64_t index,
                      const int64_t *shape);
  static void fault(LoomContext *context, int64_t kind, const char *message,
                    const int64_t *values, int64_t count);

  const char *name;
  Context outer;
  Context inner;
  ResultSource *results = nullptr;
  std::atomic_flag failed;
  std::exception_ptr error;
};

} // namespace einloom::runtime

#endif
