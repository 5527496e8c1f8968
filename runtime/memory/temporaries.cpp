#include "runtime/memory/temporaries.h"

#include "runtime/memory/per_thread.h"

#include <algorithm>
#include <new>

namespace einloom::runtime {
namespace {

// The small blocks that this thread freed last. Large ones have a shared cache.
using Spares = PerThread<std::array<Block, 16>>;

Block takeBlock(size_t bytes) {
  Block *best = nullptr;
  for (Block &spare : Spares::get())
    if (spare.capacity() >= bytes &&
        (!best || spare.capacity() < best->capacity()))
      best = &spare;
  return best ? std::move(*best) : Block(bytes);
}

void keepBlock(Block block) {
  auto *spares = Spares::find();
  if (!spares)
    return;
  Block &smallest = *std::ranges::min_element(*spares, {}, &Block::capacity);
  if (block.capacity() < kLargeBlock && block.capacity() > smallest.capacity())
    smallest = std::move(block);
}

} // namespace

// Sits in front of each allocation, and links it into the call's list.
struct alignas(kAlignment) Temporaries::Header {
  Block block;
  Header *older;
  Header *newer;
};

std::byte *Temporaries::allocate(size_t bytes) {
  // If the sum wraps, `bytes` alone is enough to be refused.
  size_t total = std::max(bytes, bytes + sizeof(Header));
  Block block = lent ? Block(total, lent) : takeBlock(total);
  std::byte *start = block.data();
  std::scoped_lock lock(mutex);
  auto *header = new (start) Header{std::move(block), newest, nullptr};
  if (newest)
    newest->newer = header;
  newest = header;
  return start + sizeof(Header);
}

void Temporaries::release(void *memory) noexcept {
  Header *header = static_cast<Header *>(memory) - 1;
  {
    std::scoped_lock lock(mutex);
    (header->newer ? header->newer->older : newest) = header->older;
    if (header->older)
      header->older->newer = header->newer;
  }
  Block block = std::move(header->block);
  if (!lent)
    keepBlock(std::move(block));
}

void Temporaries::releaseNewest() noexcept { release(newest + 1); }

} // namespace einloom::runtime
