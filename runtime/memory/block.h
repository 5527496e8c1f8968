// Aligned memory for results, temporaries and scratch.
//
// Touching fresh pages can take longer than the kernel that fills them. So
// large blocks ask for huge pages, and a few freed ones are kept for reuse.
#ifndef EINLOOM_RUNTIME_MEMORY_BLOCK_H
#define EINLOOM_RUNTIME_MEMORY_BLOCK_H

#include <cstddef>
#include <cstdint>
#include <utility>

namespace einloom::runtime {

// A cache line, the widest vector, and what JAX needs to import without a copy.
inline constexpr size_t kAlignment = 64;

// From here on, malloc may return memory to the system at every free.
inline constexpr size_t kLargeBlock = size_t{128} << 10;

inline constexpr size_t kHugePage = size_t{2} << 20;

// The most that freed blocks may hold on to: a 4096x4096 float32 result.
inline constexpr size_t kMaxCachedBytes = size_t{64} << 20;

// The same for blocks that each exceed that bound. The system may take their
// pages back, but until it does they count as resident.
inline constexpr size_t kMaxOfferedBytes = size_t{1} << 30;

constexpr size_t roundUp(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

// An application's allocator. Without `allocate`, it stands for the runtime's.
struct Allocator {
  void *(*allocate)(void *state, size_t bytes) = nullptr;
  void (*release)(void *state, void *memory, size_t bytes) = nullptr;
  void *state = nullptr;

  explicit operator bool() const { return allocate != nullptr; }
};

// Any thread may free a block.
class Block {
public:
  Block() = default;
  // Never null, even for 0 bytes. Throws EINLOOM_ERROR_MEMORY.
  explicit Block(size_t bytes, const Allocator &lent = {});
  Block(Block &&other) noexcept
      : base(std::exchange(other.base, nullptr)),
        size(std::exchange(other.size, 0)), lent(other.lent) {}
  Block &operator=(Block other) noexcept {
    std::swap(base, other.base);
    std::swap(size, other.size);
    std::swap(lent, other.lent);
    return *this;
  }
  ~Block() {
    if (base)
      release();
  }

  std::byte *data() const {
    return base + (-reinterpret_cast<uintptr_t>(base) % kAlignment);
  }
  size_t capacity() const { return size; }

private:
  void release() noexcept;

  std::byte *base = nullptr;
  size_t size = 0;
  Allocator lent;
};

} // namespace einloom::runtime

#endif
