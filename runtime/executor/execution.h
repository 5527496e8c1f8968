// One run of generated code: the LoomContext that it sees, the memory that it
// holds, and the first error that any of its threads met.
#ifndef EINLOOM_RUNTIME_EXECUTOR_EXECUTION_H
#define EINLOOM_RUNTIME_EXECUTOR_EXECUTION_H

#include "runtime/abi/abi.h"
#include "runtime/executor/first_error.h"
#include "runtime/memory/temporaries.h"
#include "runtime/sparse/pattern.h"

namespace einloom::runtime {

// Answers LoomContext.result and LoomContext.result_pattern.
class ResultSource {
public:
  virtual void *provide(int64_t index, const int64_t *shape) = 0;
  virtual void setPattern(int64_t index, const Pattern &pattern) = 0;

protected:
  ~ResultSource() = default;
};

class Execution {
public:
  // `name` begins the messages of faults.
  Execution(const char *name, const uint8_t *constants);

  // Throws what went wrong, once every thread has left the code.
  void run(LoomEntry entry, const LoomView *arguments = nullptr,
           ResultSource *results = nullptr, const uint8_t *inPlace = nullptr);

  // Keeps `pattern` alive to the end. Any thread may use it.
  const Pattern *keep(PatternRef pattern);

  Temporaries memory;

private:
  struct Context : LoomContext {
    Execution *execution;
  };

  static Execution &of(LoomContext *context) {
    return *static_cast<Context *>(context)->execution;
  }

  static int32_t parallelFor(LoomContext *context, LoomTask task, void *closure,
                             int64_t count, int64_t cost, int64_t scratchBytes);
  static void *allocate(LoomContext *context, int64_t bytes);
  static void release(LoomContext *context, void *memory);
  static void *result(LoomContext *context, int64_t index,
                      const int64_t *shape);
  static void fault(LoomContext *context, int64_t kind, const char *message,
                    const int64_t *values, int64_t count);
  static const LoomPattern *derive(LoomContext *context, int64_t derivation,
                                   const LoomFormat *format,
                                   const int64_t *shape,
                                   const int64_t *integers,
                                   const void *const *inputs);
  static int32_t patternArray(LoomContext *context, const LoomPattern *pattern,
                              int64_t role, int64_t index, LoomArray *array);
  static int32_t resultPattern(LoomContext *context, int64_t index,
                               const LoomPattern *pattern);

  const char *name;
  Context outer;
  Context inner; // for tasks: it never changes during a run, so all share it
  ResultSource *results = nullptr;
  std::mutex patternsMutex;
  std::vector<PatternRef> patterns;
  FirstError error; // No exception may cross generated code.
};

} // namespace einloom::runtime

#endif
