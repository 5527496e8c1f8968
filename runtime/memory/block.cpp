#include "runtime/memory/block.h"

#include "runtime/support/error.h"
#include "runtime/support/sanitizers.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>
#include <pthread.h>
#include <span>
#include <sys/mman.h>

namespace einloom::runtime {
namespace {

using Pages = std::span<std::byte>;

// A multiple of every page size. It also lets similar sizes share a block.
constexpr size_t kGranule = size_t{64} << 10;

// Beyond any address space, yet safe to round up.
constexpr size_t kMaxBytes = size_t{1} << 60;

void unmap(Pages pages) {
  if (!pages.empty())
    munmap(pages.data(), pages.size());
}

// Empty on failure. Only an aligned range can become a huge page, so this maps
// more than is needed and trims both ends.
Pages mapPages(size_t bytes) {
  size_t slack = bytes >= kHugePage ? kHugePage : 0;
  void *address = mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED)
    return {};
  Pages all(static_cast<std::byte *>(address), bytes + slack);
  if (slack == 0)
    return all;
  size_t skipped = -reinterpret_cast<uintptr_t>(address) % kHugePage;
  unmap(all.first(skipped));
  unmap(all.subspan(skipped + bytes));
  madvise(all.data() + skipped, bytes, MADV_HUGEPAGE);
  return all.subspan(skipped, bytes);
}

// Freed large blocks, oldest first.
class PageCache {
public:
  explicit constexpr PageCache(size_t limit) : limit(limit) {}

  // The newest block that wastes at most a quarter, as it is likeliest to be in
  // the CPU's cache. Empty if there is none.
  Pages take(size_t bytes) {
    std::scoped_lock lock(mutex);
    for (size_t i = count; i-- > 0;)
      if (entries[i].size() >= bytes && entries[i].size() <= bytes + bytes / 4)
        return remove(i);
    return {};
  }

  void put(Pages pages) {
    if (pages.size() > limit)
      return unmap(pages);
    std::scoped_lock lock(mutex);
    while (count == entries.size() || total + pages.size() > limit)
      unmap(remove(0));
    entries[count++] = pages;
    total += pages.size();
  }

  void clear() {
    std::scoped_lock lock(mutex);
    while (count > 0)
      unmap(remove(0));
  }

  std::mutex mutex;

private:
  Pages remove(size_t index) {
    Pages pages = entries[index];
    std::shift_left(entries.begin() + index, entries.begin() + count--, 1);
    total -= pages.size();
    return pages;
  }

  std::array<Pages, 32> entries{}; // few enough to search one by one
  size_t count = 0;
  size_t total = 0;
  size_t limit;
};

// They have no destructor to run, so a result may be freed as late as it likes.
constinit PageCache cached(kMaxCachedBytes);
constinit PageCache offered(kMaxOfferedBytes);

void unlockCaches() {
  offered.mutex.unlock();
  cached.mutex.unlock();
}

// A child of fork must not inherit a lock from a thread that it lacks.
[[maybe_unused]] const int kForkHandlers = pthread_atfork(
    [] { std::lock(cached.mutex, offered.mutex); }, unlockCaches, unlockCaches);

Pages takePages(size_t bytes) {
  Pages pages = (bytes <= kMaxCachedBytes ? cached : offered).take(bytes);
  if (!pages.empty())
    return pages;
  // So an offered block never adds to the peak of the runtime's own memory.
  offered.clear();
  pages = mapPages(bytes);
  if (pages.empty()) {
    cached.clear();
    pages = mapPages(bytes);
  }
  return pages;
}

void returnPages(Pages pages) {
  if (pages.size() <= kMaxCachedBytes)
    cached.put(pages);
  else if (madvise(pages.data(), pages.size(), MADV_FREE) == 0)
    offered.put(pages);
  else
    unmap(pages);
}

std::byte *borrow(const Allocator &lent, size_t bytes) {
  void *memory = lent.allocate(lent.state, bytes);
  if (reinterpret_cast<uintptr_t>(memory) % kAlignment != 0) {
    lent.release(lent.state, memory, bytes);
    fail(EINLOOM_ERROR_VALUE, "the host's allocator gave the address ", memory,
         ", expected a multiple of ", kAlignment);
  }
  return static_cast<std::byte *>(memory);
}

} // namespace

Block::Block(size_t bytes, const Allocator &lent) : size(bytes), lent(lent) {
  if (lent && bytes <= kMaxBytes) {
    // As aligned_alloc wants it.
    size = roundUp(std::max<size_t>(bytes, 1), kAlignment);
    base = borrow(lent, size);
  } else if (kAddressSanitizer) {
    // It sees overruns and leaks only in heap blocks of the exact size.
    if (void *memory; posix_memalign(&memory, kAlignment, bytes) == 0)
      base = static_cast<std::byte *>(memory);
  } else if (bytes < kLargeBlock) {
    // Unlike aligned_alloc, malloc has a fast path for each thread.
    base = static_cast<std::byte *>(std::malloc(bytes + kAlignment));
  } else if (bytes <= kMaxBytes) {
    Pages pages = takePages(roundUp(bytes, kGranule));
    base = pages.data();
    size = pages.size();
  }
  if (!base)
    fail(EINLOOM_ERROR_MEMORY, "cannot allocate ", bytes, " bytes");
}

void Block::release() noexcept {
  if (lent)
    lent.release(lent.state, base, size);
  else if (kAddressSanitizer || size < kLargeBlock)
    std::free(base);
  else
    returnPages({base, size});
}

} // namespace einloom::runtime
