// Parallel loops, for generated code and for the runtime itself. They decide
// whether a loop is worth sharing, and deal its steps out to the threads that
// turn up: those that the application has lent, or else the runtime's own.
#ifndef EINLOOM_RUNTIME_EXECUTOR_PARALLEL_H
#define EINLOOM_RUNTIME_EXECUTOR_PARALLEL_H

#include <cstddef>
#include <cstdint>

namespace einloom::runtime {

// How many threads a loop that starts here can use: 1 inside a shared one.
int availableThreads();

class Loop {
public:
  // Does the steps [begin, end). False ends the loop.
  virtual bool step(int64_t begin, int64_t end, void *scratch) = 0;

  // What the steps read besides this object, if that is one place.
  virtual const void *closure() const { return this; }

  // Covers [0, count) on up to `threads` threads, each with scratch of its own,
  // and says whether every step succeeded. The first exception is thrown here.
  // `cost` is in cycles on one thread; a negative one counts as a large one.
  bool run(int64_t count, int64_t cost, int threads, size_t scratchBytes = 0);

protected:
  ~Loop() = default;
};

// Covers [0, count) with calls of `body(begin, end)`.
template <typename Body>
void parallelFor(int64_t count, int64_t cost, Body body) {
  struct Steps final : Loop {
    explicit Steps(Body &body) : body(body) {}
    bool step(int64_t begin, int64_t end, void *) override {
      body(begin, end);
      return true;
    }
    const void *closure() const override { return &body; }
    Body &body;
  };
  Steps(body).run(count, cost, availableThreads());
}

} // namespace einloom::runtime

#endif
