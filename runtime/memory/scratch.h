// A thread's working memory, kept between calls so that it stays warm.
#ifndef EINLOOM_RUNTIME_MEMORY_SCRATCH_H
#define EINLOOM_RUNTIME_MEMORY_SCRATCH_H

#include <cstddef>

namespace einloom::runtime {

// Lends the memory for as long as it lives. Loans on one thread nest.
class Scratch {
public:
  explicit Scratch(size_t bytes) : memory(bytes ? push(bytes) : nullptr) {}
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;
  ~Scratch() {
    if (memory)
      pop();
  }

  void *data() const { return memory; }

private:
  static void *push(size_t bytes);
  static void pop() noexcept;

  void *memory;
};

} // namespace einloom::runtime

#endif
