// A CPU may hold a load back until every earlier store has an address. A loop
// that stores where its loads say then runs one step at a time, unless it loads
// for several steps before it stores for any.
#ifndef EINLOOM_RUNTIME_SPARSE_BATCHES_H
#define EINLOOM_RUNTIME_SPARSE_BATCHES_H

#include <array>
#include <cstdint>

namespace einloom::runtime {

// Calls store(i, load(i)) for each i in order. A load may come before the
// stores of the steps that precede it.
template <int Size, typename Load, typename Store>
[[gnu::always_inline]] inline void inBatches(int64_t begin, int64_t end,
                                             Load load, Store store) {
  for (; begin + Size <= end; begin += Size) {
    std::array<decltype(load(begin)), Size> loaded;
#pragma GCC unroll 8
    for (int i = 0; i < Size; ++i)
      loaded[i] = load(begin + i);
#pragma GCC unroll 8
    for (int i = 0; i < Size; ++i)
      store(begin + i, loaded[i]);
  }
#pragma GCC unroll 1
  for (; begin < end; ++begin)
    store(begin, load(begin));
}

} // namespace einloom::runtime

#endif
