#include "runtime/tensor/copy.h"

#include "runtime/abi/element_types.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace einloom::runtime {
namespace {

// Each column of a tile reads its own cache lines. At a stride of a power of
// two they all fall in one set of the L1 cache, which has 8 ways.
constexpr int64_t kTileColumns = 8;
constexpr int64_t kTileRows = 32;

struct Loop {
  int64_t size = 1;
  int64_t from = 0; // strides
  int64_t to = 0;
};

// The loops of a copy, innermost first. The first writes the closest elements;
// if another reads closer ones, it comes second and the two are tiled.
class LoopNest {
public:
  LoopNest(const View &from, const View &to) {
    for (size_t i = 0; i < to.shape.size(); ++i)
      if (to.shape[i] > 1)
        loops[depth++] = {to.shape[i], from.strides[i], to.strides[i]};
    std::sort(loops.begin(), loops.begin() + depth,
              [](Loop a, Loop b) { return std::abs(a.to) < std::abs(b.to); });
    mergeNeighbours();
    auto *closest = std::min_element(
        loops.begin(), loops.begin() + depth,
        [](Loop a, Loop b) { return std::abs(a.from) < std::abs(b.from); });
    tiled = closest != loops.begin();
    if (tiled)
      std::swap(loops[1], *closest);
  }

  // Calls `run(fromOffset, toOffset, loop)` for pieces of the innermost loop.
  template <typename Run>
  void forEachRun(Run run) const {
    walk(depth - 1, 0, 0, run);
  }

private:
  void mergeNeighbours() {
    int kept = 0;
    for (int i = 1; i < depth; ++i) {
      Loop loop = std::exchange(loops[i], {});
      Loop &inner = loops[kept];
      if (loop.from == inner.from * inner.size &&
          loop.to == inner.to * inner.size)
        inner.size *= loop.size;
      else
        loops[++kept] = loop;
    }
    depth = kept + 1;
  }

  template <typename Run>
  void walk(int level, int64_t from, int64_t to, Run run) const {
    if (level > 1) {
      const Loop &loop = loops[level];
      for (int64_t i = 0; i < loop.size; ++i)
        walk(level - 1, from + i * loop.from, to + i * loop.to, run);
      return;
    }
    const Loop columns = loops[0], rows = loops[1];
    int64_t width = tiled ? kTileColumns : columns.size;
    for (int64_t top = 0; top < rows.size; top += kTileRows)
      for (int64_t left = 0; left < columns.size; left += width)
        for (int64_t row = top; row < std::min(top + kTileRows, rows.size);
             ++row)
          run(from + row * rows.from + left * columns.from,
              to + row * rows.to + left * columns.to,
              Loop{std::min(width, columns.size - left), columns.from,
                   columns.to});
  }

  std::array<Loop, abi::kMaxRank> loops;
  int depth = 0;
  bool tiled = false;
};

template <int64_t Bytes>
void copyElements(const View &from, const View &to) {
  LoopNest(from, to).forEachRun(
      [&](int64_t fromOffset, int64_t toOffset, Loop loop) {
        const std::byte *source = from.data + fromOffset * Bytes;
        std::byte *target = to.data + toOffset * Bytes;
        if (loop.from == 1 && loop.to == 1)
          std::memcpy(target, source, loop.size * Bytes);
        else
          for (int64_t i = 0; i < loop.size; ++i)
            std::memcpy(target + i * loop.to * Bytes,
                        source + i * loop.from * Bytes, Bytes);
      });
}

constexpr std::byte kNibble{0xf};

std::byte loadNibble(const View &view, int64_t offset) {
  return (view.packed ? view.data[offset >> 1] >> (offset & 1) * 4
                      : view.data[offset]) &
         kNibble;
}

void storeNibble(const View &view, int64_t offset, std::byte value) {
  if (!view.packed) {
    view.data[offset] = value;
    return;
  }
  int64_t shift = (offset & 1) * 4;
  std::byte &pair = view.data[offset >> 1];
  pair = (pair & ~(kNibble << shift)) | value << shift;
}

void copyNibbles(const View &from, const View &to) {
  // The views are captured by value, or each byte stored could change them.
  LoopNest(from, to).forEachRun(
      [from, to](int64_t fromOffset, int64_t toOffset, Loop loop) {
        for (int64_t i = 0; i < loop.size; ++i)
          storeNibble(to, toOffset + i * loop.to,
                      loadNibble(from, fromOffset + i * loop.from));
      });
}

} // namespace

void copy(const View &from, const View &to) {
  if (to.empty)
    return;
  if (from.packed || to.packed)
    return copyNibbles(from, to);
  switch (to.elementBytes) {
  case 1:
    return copyElements<1>(from, to);
  case 2:
    return copyElements<2>(from, to);
  case 4:
    return copyElements<4>(from, to);
  case 8:
    return copyElements<8>(from, to);
  default:
    return copyElements<16>(from, to);
  }
}

} // namespace einloom::runtime
