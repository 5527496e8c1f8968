#include "runtime/memory/scratch.h"

#include "runtime/memory/block.h"
#include "runtime/memory/per_thread.h"

#include <algorithm>
#include <vector>

namespace einloom::runtime {
namespace {

// The documented overhead of a thread. Anything larger is given back after use.
constexpr size_t kMaxKeptBytes = size_t{16} << 20;

// A block for each depth of nesting, so that one can grow without moving those
// that are in use.
struct Stack {
  std::vector<Block> levels;
  size_t depth = 0;
};

} // namespace

void *Scratch::push(size_t bytes) {
  auto &[levels, depth] = PerThread<Stack>::get();
  if (depth == levels.size())
    levels.emplace_back();
  Block &block = levels[depth];
  // Packed panels are sized to fill the L2 cache. Within one huge page they
  // spread evenly over its sets, and take one entry of the TLB.
  if (block.capacity() < bytes)
    block =
        Block(bytes < kLargeBlock ? bytes
                                  : std::max(bytes, roundUp(bytes, kHugePage)));
  ++depth;
  return block.data();
}

void Scratch::pop() noexcept {
  auto &[levels, depth] = *PerThread<Stack>::find();
  if (levels[--depth].capacity() > kMaxKeptBytes)
    levels[depth] = Block();
}

} // namespace einloom::runtime
