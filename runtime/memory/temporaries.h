// The memory that one call holds. Whatever is left when the call ends, however
// it ends, is freed. A warm call gets all of it without going to the heap.
#ifndef EINLOOM_RUNTIME_MEMORY_TEMPORARIES_H
#define EINLOOM_RUNTIME_MEMORY_TEMPORARIES_H

#include "runtime/memory/block.h"

#include <array>
#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <type_traits>

namespace einloom::runtime {

class Temporaries {
public:
  explicit Temporaries(const Allocator &lent = {}) : lent(lent) {}
  Temporaries(const Temporaries &) = delete;
  Temporaries &operator=(const Temporaries &) = delete;
  ~Temporaries() {
    while (newest)
      releaseNewest();
  }

  // Aligned to kAlignment. Any thread may use these two.
  std::byte *allocate(size_t bytes);
  void release(void *memory) noexcept;

  // Bookkeeping for the calling thread alone, which lasts to the end.
  template <typename T>
  std::span<T> array(size_t count) {
    static_assert(std::is_trivially_destructible_v<T> &&
                  alignof(T) <= sizeof(Word));
    size_t words = (count * sizeof(T) + sizeof(Word) - 1) / sizeof(Word);
    void *memory = local.data() + used;
    if (words <= local.size() - used)
      used += words;
    else
      memory = allocate(words * sizeof(Word));
    std::uninitialized_default_construct_n(static_cast<T *>(memory), count);
    return {static_cast<T *>(memory), count};
  }

  const Allocator lent;

private:
  struct Header;
  using Word = std::array<std::byte, 8>;

  void releaseNewest() noexcept;

  std::mutex mutex;
  Header *newest = nullptr;
  size_t used = 0;
  alignas(sizeof(Word)) std::array<Word, 256> local; // about 20 operands' worth
};

} // namespace einloom::runtime

#endif
