// Cuts a loop into chunks for the threads. Work that counts its output and then
// writes it needs the same cuts both times, which a plain parallel loop lacks.
#ifndef EINLOOM_RUNTIME_SPARSE_CHUNKS_H
#define EINLOOM_RUNTIME_SPARSE_CHUNKS_H

#include <cstdint>
#include <vector>

namespace einloom::runtime {

// Refers to a callable that outlives it. It is small, and never allocates.
template <typename Result, typename... Arguments>
class Callback {
public:
  template <typename Callable>
  Callback(const Callable &callable)
      : callable(&callable),
        invoke([](const void *self, Arguments... given) -> Result {
          return (*static_cast<const Callable *>(self))(given...);
        }) {}

  Result operator()(Arguments... given) const {
    return invoke(callable, given...);
  }

private:
  const void *callable;
  Result (*invoke)(const void *, Arguments...);
};

// The steps [begin, end).
struct Chunk {
  int64_t number;
  int64_t begin;
  int64_t end;
};

class Chunks {
public:
  // Chunks of one length, and at most `limit` of them.
  Chunks(int64_t count, int64_t cyclesPerStep, int64_t limit = INT64_MAX);
  // Chunks of one cost. `cyclesBefore(step)` rises from 0, up to `count`.
  static Chunks balanced(int64_t count,
                         Callback<int64_t, int64_t> cyclesBefore);

  int64_t size() const { return std::ssize(cuts) - 1; }
  Chunk operator[](int64_t i) const { return {i, cuts[i], cuts[i + 1]}; }
  int64_t cost() const { return cycles; }

  void forEach(Callback<void, Chunk> body) const;

  // For each chunk, the sum of `count` over those before it; then the total.
  std::vector<int64_t> offsets(Callback<int64_t, Chunk> count) const;

private:
  Chunks() = default;

  std::vector<int64_t> cuts;
  int64_t cycles = 0;
};

// Covers [0, count) with calls of body(begin, end).
void forRanges(int64_t count, int64_t cyclesPerStep,
               Callback<void, int64_t, int64_t> body);

// The first of [begin, end) for which `reached` is true, or `end`.
template <typename Predicate>
int64_t firstWhere(int64_t begin, int64_t end, Predicate reached) {
  while (begin < end) {
    int64_t middle = begin + (end - begin) / 2;
    if (reached(middle))
      end = middle;
    else
      begin = middle + 1;
  }
  return begin;
}

// Counts stop at the largest int64_t, which no array can reach.
constexpr int64_t saturatingAdd(int64_t a, int64_t b) {
  return __builtin_add_overflow(a, b, &a) ? INT64_MAX : a;
}
constexpr int64_t saturatingMultiply(int64_t a, int64_t b) {
  return __builtin_mul_overflow(a, b, &a) ? INT64_MAX : a;
}

} // namespace einloom::runtime

#endif
